// The methods of Call that plans use: finding kernels, packing arguments and launching.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "core/call.h"
#include "core/device.h"

namespace kw {
namespace {

struct KernelKey {
  const Op* op;
  const char* name;  // a literal, so its address stands for it
  const Device* device;
  i64 instance;

  bool operator==(const KernelKey& other) const {
    return op == other.op && name == other.name && device == other.device &&
           instance == other.instance;
  }
  std::size_t operator()(const KernelKey& key) const noexcept {
    return (reinterpret_cast<std::size_t>(key.op) * 31 + reinterpret_cast<std::size_t>(key.name)) *
               67 +
           key.instance;
  }
};

using LoadedKernels = std::unordered_map<KernelKey, void*, KernelKey>;

LoadedKernels& loaded_by_this_thread() {
  static thread_local LoadedKernels loaded;
  return loaded;
}

// Lays fields out as a C compiler does.
class StructWriter {
 public:
  explicit StructWriter(unsigned char* bytes) : bytes_(bytes) {}

  template <class Field>
  void add(Field value) {
    size_ = (size_ + sizeof value - 1) / sizeof value * sizeof value;
    alignment_ = std::max(alignment_, sizeof value);
    std::memcpy(bytes_ + size_, &value, sizeof value);
    size_ += sizeof value;
  }

  void add_per_axis(const Dims& entries) {
    for (int i = 0; i < kMaxSpaceAxes; ++i) add(i < entries.size() ? entries[i] : i64{0});
  }

  std::size_t size() const { return (size_ + alignment_ - 1) & -alignment_; }

 private:
  unsigned char* bytes_;
  std::size_t size_ = 0, alignment_ = 1;
};

// Whether a CPU call is worth releasing the GIL for, which costs more than a small op does. Unless
// the op is linear in its largest array, its work may be quadratic, so the threshold is lower.
bool is_long(const Call& call) {
  const u64 most_elements = call.op.is_loop ? 1 << 14 : 1 << 7;
  u64 all = 0;
  for (int index : call.op.arrays) {
    u64 count = 1;
    for (i64 size : call.arguments[index].view.shape) count *= size;
    all |= count;
  }
  return all >= most_elements;
}

std::string spell(double real) {
  char text[32];
  std::snprintf(text, sizeof text, "%g", real);
  return text;
}

// An argument's shape or value, to follow its name in the message of a failed require().
std::string describe(const Parameter& parameter, const Argument& argument) {
  const double* triple = argument.triple;
  switch (parameter.kind) {
    case Kind::array:
      return " has shape " + to_string(argument.view.shape);
    case Kind::integer:
    case Kind::variant:
      return " is " + std::to_string(argument.integer);
    case Kind::real:
      return " is " + spell(argument.real);
    case Kind::triple:
      return " is (" + spell(triple[0]) + ", " + spell(triple[1]) + ", " + spell(triple[2]) + ")";
    case Kind::per_axis:
      return " is " + to_string(argument.entries);
    case Kind::padding:
      return " is " + to_string(argument.entries) + " before and " + to_string(argument.after) +
             " after";
    default:
      return "";
  }
}

// A number that tells an op's instances apart.
i64 instance_number(const Call& call) {
  i64 number = int(call.dtype) * kDTypeCount + (call.has_chosen ? int(call.chosen) : 0);
  number = number * (call.op.overloads.count + 1) + call.overload;
  for (int i = 0; i < call.op.parameters.count; ++i) {
    const List<i64>& values = call.op.parameters[i].variants;
    if (values.count)
      number =
          number * values.count +
          (std::find(values.begin(), values.end(), call.arguments[i].integer) - values.begin());
  }
  return number;
}

// What a kernel's symbol ends with: Instance.name in the tool.
std::string instance_name(const Call& call) {
  std::string name;
  for (int i = 0; i < call.op.parameters.count; ++i)
    if (call.op.parameters[i].variants.count)
      name += std::to_string(call.arguments[i].integer) + "_";
  if (call.overload) name += "overload" + std::to_string(call.overload) + "_";
  const char* const integers[] = {"u8", "u16", "i32", "i64"};
  name +=
      call.op.moves_data ? integers[__builtin_ctz(size_of(call.dtype))] : info(call.dtype).suffix;
  return call.op.declared_choices ? name + "_" + info(call.chosen).suffix : name;
}

}  // namespace

void KernelArguments::overflow() {
  fail(ErrorKind::runtime,
       "a kernel has at most " + std::to_string(kMaxKernelArguments) + " arguments");
}

const Argument& Call::argument(const char* name) const {
  for (int i = 0; i < op.parameters.count; ++i)
    if (std::strcmp(op.parameters[i].name, name) == 0) return arguments[i];
  fail(ErrorKind::runtime,
       std::string("its plan asks for an argument that it does not have: ") + name);
}

DType Call::dtype_of(Element element) const {
  switch (element.form) {
    case Element::acc:
      return acc_of(dtype);
    case Element::fixed:
      return element.dtype;
    case Element::chosen:
      return chosen;
    default:
      return dtype;
  }
}

Dims Call::sizes_of(const Term& term) const {
  return term.form == Term::number ? Dims{term.value} : symbols[term.value];
}

u64 Call::address(const View& view) const { return device_->address(view.data); }
bool Call::on_cpu() const { return device_->backend.is_host; }
const DeviceInfo& Call::device_info() const { return device_->info; }
bool Call::is_captured() const { return device_->is_captured(stream_); }

Buffer Call::fault_record() {
  if (on_cpu()) return {&own_fault_, 0};
  if (!fault_record_.base) fault_record_ = device_->faults.record(is_captured());
  return fault_record_;
}

void Call::check_own_fault() const {
  if (own_fault_) fail(ErrorKind::fault, describe_fault(own_fault_));
}

void Call::unmet(const char* message) const {
  std::string facts;
  for (int i = 0; i < op.parameter_count(); ++i) {
    const std::string fact = arguments[i].given ? describe(op.parameters[i], arguments[i]) : "";
    if (!fact.empty()) facts += (facts.empty() ? "" : ", ") + (op.parameters[i].name + fact);
  }
  fail(is_planning_ ? ErrorKind::refusal : ErrorKind::value, message + (" (" + facts + ")"));
}

void Call::require_dense() const {
  for (int index : op.arrays) {
    const View& view = arguments[index].view;
    if (!arguments[index].given || view.empty()) continue;
    const Dims dense = dense_strides(view.shape, view.dtype);
    for (int axis = 0; axis < dense.size(); ++axis) {
      if (view.shape[axis] == 1 || view.strides[axis] == dense[axis]) continue;
      const std::string name = op.parameters[index].name;
      fail(ErrorKind::refusal,
           name + " must be C-contiguous, but has strides " + to_string(view.strides));
    }
  }
}

Kernel Call::find_kernel(const char* name, bool decorated, bool may_be_absent) {
  static auto& under_gil = *new LoadedKernels;
  LoadedKernels& loaded = holds_gil_ ? under_gil : loaded_by_this_thread();
  const KernelKey key = {&op, name, device_, decorated ? instance_number(*this) : -1};
  if (const auto found = loaded.find(key); found != loaded.end()) return {found->second};

  std::string symbol = name;
  if (decorated) symbol = op.name + ("_" + symbol) + "_" + instance_name(*this);
  void* handle = nullptr;
  Status status;
  {
    const WithoutGil unlocked(holds_gil_ && !on_cpu());  // a driver may compile the image, or wait
    status = device_->backend.load(device_->index, op.name, symbol.c_str(), &handle);
  }
  if (may_be_absent && status.code == Code::no_kernel) return {loaded[key] = nullptr};
  device_->check(status);
  return {loaded[key] = handle};
}

const Backend& Call::backend() const { return device_->backend; }
i32 Call::device_index() const { return device_->index; }
void Call::check(Status status) const { device_->check(status); }

// The struct `Scalars` of templates/lib/scalars.j2.
std::size_t Call::pack_scalars() {
  u32 given = 0, wide = 0;
  for (int i = 0; i < op.parameter_count(); ++i) {
    given |= u32(arguments[i].given) << i;
    if (arguments[i].given && op.parameters[i].kind == Kind::array)
      wide |= u32(arguments[i].view.dtype != declared_dtype(op.parameters[i])) << i;
  }
  StructWriter writer(scalars_);
  const auto add_real = [&](double real) {
    dtype == DType::f64 && !op.moves_data ? writer.add(real) : writer.add(float(real));
  };
  const auto add_number = [&](const Parameter& parameter, const Argument& argument) {
    const DType own = declared_dtype(parameter);
    if (!is_float(own))
      writer.add(argument.integer);
    else if (op.moves_data && parameter.typing.first.form == Element::T)
      writer.add(float_bits(argument.real, own));
    else
      own == DType::f64 ? writer.add(argument.real) : add_real(argument.real);
  };
  writer.add(given);
  writer.add(wide);
  for (int i = 0; i < op.parameter_count(); ++i) {
    const Kind kind = op.parameters[i].or_number ? Kind::number : op.parameters[i].kind;
    const Argument& argument = arguments[i];
    if (kind == Kind::real)
      add_real(argument.real);
    else if (kind == Kind::number)
      add_number(op.parameters[i], argument);
    else if (kind == Kind::triple)
      for (int k = 0; k < 3; ++k) add_real(argument.given ? argument.triple[k] : 0);
    else if (kind == Kind::integer)
      writer.add(argument.integer);
    else if (kind == Kind::flag)
      writer.add(bool(argument.integer));
    else if (kind == Kind::choice)
      writer.add(i32(argument.integer));
    else if (kind == Kind::per_axis || kind == Kind::padding)
      writer.add_per_axis(argument.entries);
    if (kind == Kind::padding) writer.add_per_axis(argument.after);
  }
  if (op.find_constants) {
    double constants[kMaxArguments];
    std::for_each_n(constants, op.find_constants(*this, constants), add_real);
  }
  if (op.moves_data)
    writer.add(is_float(dtype) ? float_bits(NAN, dtype) : 0);  // what a fault gives
  return writer.size();
}

void Call::add_operands(KernelArguments& list, const Buffer* more) {
  for (int index : op.arrays)
    list.add(arguments[index].given ? arguments[index].view.data : Buffer{});
  if (more) list.add(*more);
  list.add_bytes(scalars_, pack_scalars());
}

void Call::launch_with(Kernel kernel, Dim3 grid, Dim3 block, u32 shared_bytes,
                       const KernelArguments& list) {
  const bool overlaps = std::exchange(overlaps_next_, false);
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
  has_launched_ = true;
  const Launch work = {kernel.handle, grid,        block,   shared_bytes,
                       list.data(),   list.size(), overlaps};
  Status status;
  {
    const WithoutGil unlocked(holds_gil_ && on_cpu() && is_long(*this));
    status = device_->backend.launch(device_->index, stream_, &work);
  }
  device_->check(status);
}

void Call::launch_grids(Kernel kernel, i64 blocks, int threads, i64& first_block,
                        const KernelArguments& list, u32 shared_bytes) {
  const i64 most = device_->info.max_blocks;
  for (first_block = 0; first_block < blocks; first_block += most)
    launch_with(kernel, {i32(std::min(blocks - first_block, most))}, {threads}, shared_bytes, list);
}

}  // namespace kw
