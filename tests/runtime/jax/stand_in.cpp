// Calls a handler as XLA's GPU runtime does, by XLA's own header, with one f32 operand and result.
#include <xla/ffi/api/c_api.h>

#include <cstring>
#include <string>

struct XLA_FFI_Error {
  std::string text;
};

// StandIn, in stand_in.py, has the same fields.
struct Request {
  XLA_FFI_Handler* handler;
  const char* op;
  const char* words;
  int64_t word_count, device;
  void* stream;
  void *operand, *result, *spare;  // `spare` is what an allocation gives, unless it is null
  int64_t length, allocations, frees;
};

namespace {

XLA_FFI_Api api() {
  XLA_FFI_Api api = {};
  api.XLA_FFI_Error_Create = [](auto* args) {
    return new XLA_FFI_Error{std::to_string(args->errc) + " " + args->message};
  };
  api.XLA_FFI_Error_Destroy = [](auto* args) { delete args->error; };
  api.XLA_FFI_Stream_Get = [](auto* args) -> XLA_FFI_Error* {
    args->stream = reinterpret_cast<Request*>(args->ctx)->stream;
    return nullptr;
  };
  api.XLA_FFI_DeviceOrdinal_Get = [](auto* args) -> XLA_FFI_Error* {
    args->device_ordinal = reinterpret_cast<Request*>(args->ctx)->device;
    return nullptr;
  };
  api.XLA_FFI_DeviceMemory_Allocate = [](auto* args) -> XLA_FFI_Error* {
    Request& request = *reinterpret_cast<Request*>(args->ctx);
    if (!request.spare) return new XLA_FFI_Error{"full"};
    ++request.allocations;
    args->data = request.spare;
    return nullptr;
  };
  api.XLA_FFI_DeviceMemory_Free = [](auto* args) -> XLA_FFI_Error* {
    Request& request = *reinterpret_cast<Request*>(args->ctx);
    request.frees += args->data == request.spare;
    return nullptr;
  };
  return api;
}

}  // namespace

// Gives the error's code and message, or nothing.
extern "C" const char* call(Request* request) {
  XLA_FFI_Buffer operand = {0, nullptr,         XLA_FFI_DataType_F32, request->operand,
                            1, &request->length};
  XLA_FFI_Buffer result = {0, nullptr, XLA_FFI_DataType_F32, request->result, 0, nullptr};
  XLA_FFI_ByteSpan op = {request->op, std::strlen(request->op)};
  XLA_FFI_Array words = {XLA_FFI_DataType_S64, size_t(request->word_count),
                         const_cast<char*>(request->words)};
  XLA_FFI_ByteSpan names[] = {{"op", 2}, {"words", 5}}, *name_list[] = {&names[0], &names[1]};
  XLA_FFI_AttrType types[] = {XLA_FFI_AttrType_STRING, XLA_FFI_AttrType_ARRAY};
  void *operands[] = {&operand}, *results[] = {&result}, *attributes[] = {&op, &words};

  const XLA_FFI_Api functions = api();
  XLA_FFI_CallFrame frame = {};
  frame.api = &functions;
  frame.ctx = reinterpret_cast<XLA_FFI_ExecutionContext*>(request);
  frame.stage = XLA_FFI_ExecutionStage_EXECUTE;
  frame.args = {0, nullptr, 1, nullptr, operands};
  frame.rets = {0, nullptr, 1, nullptr, results};
  frame.attrs = {0, nullptr, 2, types, name_list, attributes};

  static std::string text;
  XLA_FFI_Error* error = request->handler(&frame);
  text = error ? error->text : "";
  delete error;
  return text.c_str();
}

extern "C" int minor_version(XLA_FFI_Handler* handler) {
  XLA_FFI_Metadata metadata = {};
  XLA_FFI_Metadata_Extension question = {{0, XLA_FFI_Extension_Metadata, nullptr}, &metadata};
  XLA_FFI_CallFrame frame = {0, &question.extension_base};
  return handler(&frame) ? -1 : metadata.api_version.minor_version;
}
