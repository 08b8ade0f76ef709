#include "core/xla/handler.h"

#include <cfenv>
#include <vector>

#include "core/device.h"
#include "core/dlpack.h"
#include "core/xla/execution.h"

namespace kw::xla {
namespace {

// A device, or why it cannot be used.
struct Place {
  Device* device;
  std::string why_not;
};

// The CPU's and the GPUs', by XLA's index. The last stands for any beyond it. Each list is set
// once, before its handler is registered, and is never freed: work may be in flight at exit.
const std::vector<Place>* places[2];

// XLA flushes subnormal numbers on its threads. Ops give the same bits as they do elsewhere.
class StandardArithmetic {
 public:
  StandardArithmetic() {
    std::fegetenv(&theirs_);
    std::fesetenv(FE_DFL_ENV);
  }
  StandardArithmetic(const StandardArithmetic&) = delete;
  ~StandardArithmetic() { std::fesetenv(&theirs_); }

 private:
  std::fenv_t theirs_;
};

std::string_view view_of(const ffi::Text& text) { return {text.data, text.length}; }

template <class Value>
const Value& attribute(const ffi::Frame& frame, std::string_view name, int type) {
  const ffi::Attributes& all = frame.attributes;
  for (i64 i = 0; i < all.count; ++i)
    if (view_of(*all.names[i]) == name && all.types[i] == type)
      return *static_cast<const Value*>(all.values[i]);
  fail(ErrorKind::value, "was traced with another version of its package");
}

Device& device_at(bool is_gpu, i32 index) {
  const std::vector<Place>& all = *places[is_gpu];
  const Place& place = all[std::min<std::size_t>(index, all.size() - 1)];
  if (!place.device) fail(ErrorKind::unavailable, place.why_not);
  return *place.device;
}

ffi::Error* error_for_xla(const ffi::Frame& frame, std::string_view op, const Error& error) {
  const int code = error.kind == ErrorKind::memory        ? ffi::kResourceExhausted
                   : error.kind == ErrorKind::not_covered ? ffi::kUnimplemented
                   : error.kind == ErrorKind::unavailable ? ffi::kUnavailable
                   : error.kind == ErrorKind::runtime     ? ffi::kInternal
                                                          : ffi::kInvalidArgument;
  const std::string message =
      error.kind == ErrorKind::fault ? error.message : std::string(op) + ": " + error.message;
  ffi::CreateError request = {{}, message.c_str(), code};
  return frame.api->create_error(&request);
}

template <bool kIsGpu>
ffi::Error* handle(ffi::Frame* frame) {
  // When it registers a handler, XLA calls it once to ask for its version.
  if (ffi::Extension* asked = frame->head.extensions;
      asked && asked->type == ffi::kMetadataExtension) {
    ffi::Metadata& metadata = *reinterpret_cast<ffi::MetadataExtension*>(asked)->metadata;
    metadata.version = {{}, ffi::kMajor, ffi::kMinor};
    metadata.traits = 0;  // not fit for XLA's graphs, which would outlive a call's workspace
    return nullptr;
  }
  std::string_view name = "an op";
  try {
    name = view_of(attribute<ffi::Text>(*frame, "op", ffi::kStringAttribute));
    const auto& words = attribute<ffi::Array>(*frame, "words", ffi::kArrayAttribute);
    ffi::GetDevice device = {{}, frame->context, 0};
    ffi::GetStream stream = {{}, frame->context, nullptr};
    if (kIsGpu) {
      if (ffi::Error* error = frame->api->get_device(&device)) return error;
      if (ffi::Error* error = frame->api->get_stream(&stream)) return error;
    }
    const StandardArithmetic arithmetic;
    execute(op_named(name), *frame, words, device_at(kIsGpu, device.index), stream.stream);
    return nullptr;
  } catch (const Error& error) {
    return error_for_xla(*frame, name, error);
  } catch (const std::bad_alloc&) {
    return error_for_xla(*frame, name, {ErrorKind::memory, "the host is out of memory"});
  } catch (const std::exception& error) {  // from an author's plan
    return error_for_xla(*frame, name, {ErrorKind::runtime, error.what()});
  }
}

Place find_place(i32 dlpack_device, i32 index) {
  try {
    return {&Device::of(dlpack_device, index), ""};
  } catch (const Error& error) {
    return {nullptr, error.message};
  }
}

}  // namespace

const Op& op_named(std::string_view name) {
  for (const Op* op : kOps)
    if (name == op->name) return *op;
  fail(ErrorKind::not_covered, "this build of its package does not have it");
}

Ref handler(i32 dlpack_device, i32 device_count, std::string why_not) {
  const bool is_gpu = dlpack_device != dlpack::kCpu;
  std::vector<Place> found;
  for (i32 index = 0; index < device_count; ++index)
    found.push_back(find_place(dlpack_device, index));
  found.push_back({nullptr, std::move(why_not)});
  if (!places[is_gpu]) places[is_gpu] = new std::vector<Place>(std::move(found));
  const auto function = is_gpu ? handle<true> : handle<false>;
  return Ref::own(PyCapsule_New(reinterpret_cast<void*>(function), nullptr, nullptr));
}

}  // namespace kw::xla
