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

// Indexed by is_gpu, then by XLA's device ordinal; the last entry stands for any higher one. Each
// list is set once, before its handler is registered, and is never freed: work may be in flight at
// exit.
const std::vector<Place>* places[2];

// XLA's threads flush subnormals to zero. This undoes that, so ops give the same bits everywhere.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&theirs_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&theirs_); }

 private:
  std::fenv_t theirs_;
};

std::string_view view_of(const XLA_FFI_ByteSpan& text) { return {text.ptr, text.len}; }

template <class Value>
const Value& attribute(const XLA_FFI_CallFrame& frame, std::string_view name, int type) {
  const XLA_FFI_Attrs& all = frame.attrs;
  for (i64 i = 0; i < all.size; ++i)
    if (view_of(*all.names[i]) == name && all.types[i] == type)
      return *static_cast<const Value*>(all.attrs[i]);
  fail(ErrorKind::value, "was traced with another version of its package");
}

Device& device_at(bool is_gpu, i32 index) {
  const std::vector<Place>& all = *places[is_gpu];
  const Place& place = all[std::min<std::size_t>(index, all.size() - 1)];
  if (!place.device) fail(ErrorKind::unavailable, place.why_not);
  return *place.device;
}

XLA_FFI_Error* error_for_xla(const XLA_FFI_CallFrame& frame, std::string_view op,
                             const Error& error) {
  const int code = error.kind == ErrorKind::memory        ? XLA_FFI_Error_Code_RESOURCE_EXHAUSTED
                   : error.kind == ErrorKind::not_covered ? XLA_FFI_Error_Code_UNIMPLEMENTED
                   : error.kind == ErrorKind::unavailable ? XLA_FFI_Error_Code_UNAVAILABLE
                   : error.kind == ErrorKind::runtime     ? XLA_FFI_Error_Code_INTERNAL
                                                          : XLA_FFI_Error_Code_INVALID_ARGUMENT;
  const std::string message =
      error.kind == ErrorKind::fault ? error.message : std::string(op) + ": " + error.message;
  XLA_FFI_Error_Create_Args request = {{}, message.c_str(), code};
  return frame.api->XLA_FFI_Error_Create(&request);
}

template <bool kIsGpu>
XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame) {
  // When it registers a handler, XLA calls it once to ask for its version.
  if (XLA_FFI_Extension_Base* asked = frame->extension_start;
      asked && asked->type == XLA_FFI_Extension_Metadata) {
    XLA_FFI_Metadata& metadata = *reinterpret_cast<XLA_FFI_Metadata_Extension*>(asked)->metadata;
    metadata.api_version = {{}, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
    metadata.traits = 0;  // not for command buffers, which would outlive a call's workspace
    return nullptr;
  }
  std::string_view name = "an op";
  try {
    name = view_of(attribute<XLA_FFI_ByteSpan>(*frame, "op", XLA_FFI_AttrType_STRING));
    const auto& words = attribute<XLA_FFI_Array>(*frame, "words", XLA_FFI_AttrType_ARRAY);
    XLA_FFI_DeviceOrdinal_Get_Args device = {{}, frame->ctx, 0};
    XLA_FFI_Stream_Get_Args stream = {{}, frame->ctx, nullptr};
    if (kIsGpu) {
      if (XLA_FFI_Error* error = frame->api->XLA_FFI_DeviceOrdinal_Get(&device)) return error;
      if (XLA_FFI_Error* error = frame->api->XLA_FFI_Stream_Get(&stream)) return error;
    }
    const DefaultFloatEnvironment environment;
    execute(op_named(name), *frame, words, device_at(kIsGpu, device.device_ordinal), stream.stream);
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
  const bool is_gpu = dlpack_device != kDLCPU;
  std::vector<Place> found;
  for (i32 index = 0; index < device_count; ++index)
    found.push_back(find_place(dlpack_device, index));
  found.push_back({nullptr, std::move(why_not)});
  if (!places[is_gpu]) places[is_gpu] = new std::vector<Place>(std::move(found));
  const auto function = is_gpu ? handle<true> : handle<false>;
  return Ref::own(PyCapsule_New(reinterpret_cast<void*>(function), nullptr, nullptr));
}

}  // namespace kw::xla
