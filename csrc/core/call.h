// One call of an op, with its arguments read and checked. A plan gets this, and launches kernels.
#pragma once

#include <new>
#include <string>
#include <type_traits>

#include "core/op.h"
#include "core/sizes.h"
#include "core/view.h"

namespace kw {

constexpr int kMaxArguments = 24;
constexpr int kMaxSymbols = 16;
constexpr int kMaxSpaceAxes = 4;

struct Argument {
  bool given;    // false for None, and for a number passed in place of an array
  View view;     // an array
  double real;   // a float, or a number for a floating dtype
  i64 integer;   // an int, a number for another dtype, a flag, an axis, or the place of a choice
  AxisSet axes;  // Axes
  Dims entries;  // PerAxis, or Padding's before
  Dims after;    // Padding
  double triple[3];
};

struct Kernel {
  void* handle;
};

// The arguments of one launch, in order.
class KernelArguments {
 public:
  void add(Buffer buffer) { push({buffer, nullptr, 0}); }
  void add(const View& view) { add(view.data); }
  // A number or a plain struct, which has to outlive the launch.
  template <class Value>
  void add(const Value& value) {
    static_assert(
        std::is_trivially_copyable_v<Value> && !std::is_pointer_v<Value>,
        "a kernel's argument is an array, a buffer, a number or a struct without pointers");
    add_bytes(&value, sizeof value);
  }
  void add_bytes(const void* bytes, std::size_t size) { push({{}, bytes, size}); }

  const KernelArgument* data() const { return list_; }
  int size() const { return count_; }

 private:
  void push(KernelArgument argument) {
    if (count_ == kMaxKernelArguments) overflow();
    list_[count_++] = argument;
  }
  [[noreturn]] static void overflow();

  KernelArgument list_[kMaxKernelArguments];
  int count_ = 0;
};

class Call {
 public:
  const Op& op;
  DType dtype;   // T
  DType chosen;  // the value of the op's DType parameter, if it has one
  bool has_chosen = false;
  int overload = 0;  // which of the op's it takes, counted from 1
  // The unions leave these unconstructed, so that a call initialises only those its op has.
  union {
    Argument arguments[kMaxArguments];  // as op.parameters
  };
  union {
    Dims symbols[kMaxSymbols];  // the signature's named sizes
  };

  const Argument& argument(const char* name) const;
  const View& array(const char* name) const { return argument(name).view; }
  // Has kernels treat an optional array as None, so that they do not read it.
  void omit(const char* name) { arguments[&argument(name) - arguments].given = false; }
  const Typing& typing_of(const Parameter& parameter) const {
    return overload ? op.overloads[overload - 1].typings[&parameter - op.parameters.begin()]
                    : parameter.typing;
  }
  DType dtype_of(Element element) const;
  // The dtype that a declaration gives an array in this call; the first, where it allows two.
  DType declared_dtype(const Parameter& parameter) const {
    return dtype_of(typing_of(parameter).first);
  }
  // The sizes that a term of the signature stands for.
  Dims sizes_of(const Term& term) const;
  // An array's address, for testing its alignment. In an opaque buffer this is only its offset.
  u64 address(const View& view) const;

  bool on_cpu() const;
  const DeviceInfo& device_info() const;
  // Whether the stream is being captured into a graph, whose replays repeat the same arguments.
  bool is_captured() const;

  // A ValueError with this message, unless the condition holds.
  void require(bool condition, const char* message) const {
    if (!condition) unmet(message);
  }

  // A ValueError unless every array is C-contiguous, for kernels that take no strides.
  void require_dense() const;

  // The op's kernel OP_NAME_DTYPE for this call's dtype. `name` has to be a literal.
  Kernel kernel(const char* name) { return find_kernel(name, true); }
  // The kernel whose extern "C" symbol is exactly this literal.
  Kernel symbol(const char* name) { return find_kernel(name, false); }
  // As `kernel`, but its handle is null if the device's image lacks it.
  Kernel optional_kernel(const char* name) { return find_kernel(name, true, true); }

  // For calling a function of Backend::extension. `check` raises unless it succeeded.
  const Backend& backend() const;
  i32 device_index() const;
  void check(Status status) const;

  // Memory from the caller's allocator, for this call's kernels.
  virtual Buffer workspace(i64 bytes) = 0;
  // Where a kernel leaves one of its op's faults (core/faults.h).
  Buffer fault_record();

  // Adds the leading arguments of every rendered kernel: each array, then `more` if there is one,
  // then the struct of scalar parameters.
  void add_operands(KernelArguments& list, const Buffer* more = nullptr);

  // Lets the next kernel start before this call's last one has ended, where the device can:
  // CUDA's programmatic dependent launch. It has to call `await_earlier_kernel` before it uses
  // anything of that one's.
  void overlap_next_launch() { overlaps_next_ = has_launched_; }

  // A grid with no blocks does nothing.
  void launch_with(Kernel kernel, Dim3 grid, Dim3 block, u32 shared_bytes,
                   const KernelArguments& list);

  template <class... Values>
  void launch(Kernel kernel, Dim3 grid, Dim3 block, const Values&... values) {
    KernelArguments list;
    (list.add(values), ...);
    launch_with(kernel, grid, block, 0, list);
  }

  // Launches a rendered kernel on any number of blocks, in as many grids as that takes. Its last
  // argument is `layout`, whose `first_block` is what it adds to its block's index.
  template <class Layout>
  void launch_blocks(const char* name, i64 blocks, int threads, Layout& layout,
                     const Buffer* more = nullptr, u32 shared_bytes = 0) {
    KernelArguments list;
    if (op.has_faults) list.add(fault_record());
    add_operands(list, more);
    list.add(layout);
    launch_grids(kernel(name), blocks, threads, layout.first_block, list, shared_bytes);
  }

  // The same for any arguments, one of which holds `first_block`.
  void launch_grids(Kernel kernel, i64 blocks, int threads, i64& first_block,
                    const KernelArguments& list, u32 shared_bytes = 0);

 protected:
  explicit Call(const Op& op) : op(op) {
    for (int i = 0; i < op.parameters.count; ++i) new (&arguments[i]) Argument;
    for (int i = 0; i < op.symbol_count; ++i) new (&symbols[i]) Dims;
  }
  ~Call() = default;

  // Raises a fault of this call, after the plan has run. Only on the CPU is one known by then.
  void check_own_fault() const;

  Device* device_ = nullptr;
  Stream stream_ = nullptr;
  bool holds_gil_ = true;     // false under XLA, so nothing that a plan can call may need the GIL
  bool is_planning_ = false;  // so a failed require() is the plan's, not the declaration's

 private:
  Kernel find_kernel(const char* name, bool decorated, bool may_be_absent = false);
  std::size_t pack_scalars();
  [[noreturn]] void unmet(const char* message) const;

  bool has_launched_ = false, overlaps_next_ = false;
  Buffer fault_record_ = {};
  u64 own_fault_ = 0;  // the record, on the CPU
  alignas(8) unsigned char scalars_[16 + kMaxArguments * 2 * kMaxSpaceAxes * sizeof(i64)];
};

}  // namespace kw
