// A strict libcuda.so.1 on the simulator. Its settings are environment variables:
//   KW_FAKE_DEVICES       how many (1)
//   KW_FAKE_VERSION       of the driver (99000)
//   KW_FAKE_CAPABILITY_N  of device N (80)
//   KW_FAKE_MEMORY        bytes on each device
//   KW_FAKE_DRY           1 to find any kernel and run none
#include <algorithm>

#include "cuda/driver.h"
#include "gpu.h"

using fake::gpu;
using fake::misuse;
using fake::setting;
using namespace kw::cuda;
using Result = CUresult;
using Handle = void*;
using Address = CUdeviceptr;

// A definition below that differs from what the backend declares does not compile.
#define KW_DECLARE(symbol, parameters) extern "C" Result symbol parameters;
KW_CUDA_FUNCTIONS(KW_DECLARE)

namespace {

constexpr Result kInvalidValue = 1, kInvalidDevice = 101;
constexpr unsigned kFatbinMagic = 0xba55ed50;

bool initialised = false;
char contexts[64];  // a device's primary context is the address of its entry, once that is set
thread_local int depth = 0;
thread_local char* entered[16];

bool exists(int device) {
  if (!initialised) misuse("a call before cuInit");
  return device >= 0 && device < setting("DEVICES", 1);
}

int capability(int device) { return setting("CAPABILITY_" + std::to_string(device), 80); }

int current_device() {
  if (depth == 0) misuse("a call with no current context");
  return entered[depth - 1] - contexts;
}

bool is_dry() { return setting("DRY", 0); }

// Fills in what both kinds of map have.
Result map_tensor(CUtensorMap* map, TmaTiling tiling, int type, const kw::u64* shape,
                  const kw::u64* strides, int swizzle) {
  if (tiling.rank < 1 || tiling.rank > kMaxTmaRank) return kInvalidValue;
  if (type > CU_TENSOR_MAP_DATA_TYPE_UINT32) misuse("data type %d is not simulated", type);
  gpu.require_memory(current_device(), tiling.data, 1, "a tensor map");
  tiling.element_bytes = 1 << type;
  tiling.swizzle_bytes = swizzle ? 16 << swizzle : 0;
  std::copy_n(shape, tiling.rank, tiling.shape);
  std::copy_n(strides, tiling.rank - 1, tiling.strides + 1);
  const char* fault = kw_sim_encode_tensor_map(&tiling, map);
  if (fault) std::fprintf(stderr, "fake driver: %s\n", fault);
  return fault ? kInvalidValue : 0;
}

void* pointer(Address address) { return reinterpret_cast<void*>(address); }

void require_no_capture(const char* call, bool unless_relaxed) {
  if (unless_relaxed && fake::capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& [handle, stream] : gpu.streams.all()) {
    if (stream->is_captured) misuse("%s while a graph is captured", call);
  }
}

}  // namespace

extern "C" {

// For tests, which play a caller that has a current device. With no context, that is -1.
int kw_fake_current() { return depth ? current_device() : -1; }
void kw_fake_choose(int device) {
  contexts[device] = true;
  entered[0] = contexts + device;
  depth = 1;
}

Result cuInit(unsigned flags) {
  FAKE_CALL();
  if (flags) return kInvalidValue;
  initialised = setting("DEVICES", 1) > 0;
  return initialised ? 0 : CUDA_ERROR_NO_DEVICE;
}

Result cuDriverGetVersion(int* version) {
  FAKE_CALL();
  *version = setting("VERSION", 99000);
  return 0;
}

Result cuGetErrorName(Result result, const char** name) {
  FAKE_CALL();
  *name = result == 719 ? "CUDA_ERROR_LAUNCH_FAILED" : nullptr;
#define KW_NAME(theirs, value) \
  if (result == value && std::strncmp(#theirs, "CUDA_ERROR", 10) == 0) *name = #theirs;
  KW_CUDA_CONSTANTS(KW_NAME)
  return *name ? 0 : kInvalidValue;
}

Result cuDeviceGetCount(int* count) {
  FAKE_CALL();
  for (*count = 0; exists(*count);) ++*count;
  return 0;
}

Result cuDeviceGet(int* device, int ordinal) {
  FAKE_CALL();
  *device = ordinal;
  return exists(ordinal) ? 0 : kInvalidDevice;
}

Result cuDeviceGetName(char* name, int length, int device) {
  FAKE_CALL();
  std::snprintf(name, length, "Fake GPU %d", device);
  return exists(device) ? 0 : kInvalidDevice;
}

Result cuDeviceGetAttribute(int* value, int which, int device) {
  FAKE_CALL();
  if (which != CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT &&
      which != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR &&
      which != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR &&
      which != CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
    misuse("attribute %d is not one that this driver knows", which);
  *value = which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT ? 8
           : which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
               ? (capability(device) == 90 ? 227 : 99) << 10
           : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? capability(device) / 10
                                                                   : capability(device) % 10;
  return exists(device) ? 0 : kInvalidDevice;
}

Result cuDevicePrimaryCtxRetain(Handle* context, int device) {
  FAKE_CALL();
  if (!exists(device)) return kInvalidDevice;
  contexts[device] = true;
  *context = contexts + device;
  fake::count_live("context", 1);
  return 0;
}

Result cuCtxGetCurrent(Handle* context) {
  FAKE_CALL();
  *context = depth ? entered[depth - 1] : nullptr;
  return 0;
}

Result cuCtxPushCurrent_v2(Handle handle) {
  FAKE_CALL();
  char* context = static_cast<char*>(handle);
  if (context < contexts || context >= std::end(contexts) || !*context) misuse("no such context");
  if (depth == int(std::size(entered))) misuse("contexts are pushed and never popped");
  entered[depth++] = context;
  return 0;
}

Result cuCtxPopCurrent_v2(Handle* context) {
  FAKE_CALL();
  *context = contexts + current_device();
  --depth;
  return 0;
}

Result cuCtxSynchronize() {
  FAKE_CALL();
  require_no_capture(__func__, false);
  gpu.finish(current_device());
  return 0;
}

Result cuModuleLoadData(Handle* module, const void* image) {
  FAKE_CALL();
  require_no_capture(__func__, true);
  if (reinterpret_cast<Address>(image) % 8) misuse("a fatbin is not aligned to 8 bytes");
  if (*static_cast<const unsigned*>(image) != kFatbinMagic) return CUDA_ERROR_INVALID_IMAGE;
  if (capability(current_device()) < 75) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  *module = gpu.modules.add({current_device()});
  return 0;
}

Result cuModuleGetFunction(Handle* function, Handle module, const char* symbol) {
  FAKE_CALL();
  *function = is_dry() ? module : gpu.function(current_device(), module, symbol, 48 << 10);
  return *function ? 0 : CUDA_ERROR_NOT_FOUND;
}

Result cuFuncSetAttribute(Handle handle, int which, int value) {
  FAKE_CALL();
  if (is_dry()) return 0;
  fake::Function& function = gpu.functions.at(handle);
  if (which != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      unsigned(value) > function.simulated->device->shared_bytes)
    return kInvalidValue;
  function.launch_shared_bytes = value;
  return 0;
}

Result cuTensorMapEncodeTiled(CUtensorMap* map, int type, unsigned rank, void* data,
                              const kw::u64* shape, const kw::u64* strides, const unsigned* box,
                              const unsigned*, int, int swizzle, int, int) {
  FAKE_CALL();
  TmaTiling tiling = {data, 0, int(rank), {}, {}, {}};
  std::copy_n(box, std::min<int>(rank, kMaxTmaRank), tiling.box);
  return map_tensor(map, tiling, type, shape, strides, swizzle);
}

Result cuTensorMapEncodeIm2col(CUtensorMap* map, int type, unsigned rank, void* data,
                               const kw::u64* shape, const kw::u64* strides, const int* lower,
                               const int* upper, unsigned channels, unsigned pixels,
                               const unsigned* steps, int, int swizzle, int, int) {
  FAKE_CALL();
  TmaTiling tiling = {data, 0, int(rank), {}, {}, {channels, pixels}, true};
  for (int axis = 0; axis + 2 < std::min<int>(rank, kMaxTmaRank); ++axis) {
    tiling.lower_corner[axis] = lower[axis];
    tiling.upper_corner[axis] = upper[axis];
    tiling.element_strides[axis] = steps[axis + 1];
  }
  return map_tensor(map, tiling, type, shape, strides, swizzle);
}

Result cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      Handle stream, void** arguments, void** extra) {
  FAKE_CALL();
  if (extra || grid_x >> 31 || grid_y > 65535 || grid_z > 65535 || block_z > 64)
    return kInvalidValue;
  if (is_dry()) return gpu.modules.at(function, current_device()), 0;
  gpu.launch(current_device(), function, stream,
             {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, arguments});
  return 0;
}

Result cuFuncGetAttribute(int* value, int attribute, Handle) {
  FAKE_CALL();
  *value = capability(current_device());
  return attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION ? 0 : kInvalidValue;
}

Result cuLaunchKernelEx(const CUlaunchConfig*, Handle function, void**, void**) {
  FAKE_CALL();
  if (capability(current_device()) < 90 || !is_dry())
    misuse("a launch that overlaps the one before, of a kernel that cannot wait for it");
  return gpu.modules.at(function, current_device()), 0;
}

Result cuMemAlloc_v2(Address* address, std::size_t bytes) {
  FAKE_CALL();
  require_no_capture(__func__, true);
  *address = reinterpret_cast<Address>(gpu.allocate(current_device(), bytes));
  return *address ? 0 : CUDA_ERROR_OUT_OF_MEMORY;
}

Result cuMemHostAlloc(void** address, std::size_t bytes, unsigned flags) {
  FAKE_CALL();
  require_no_capture(__func__, true);
  current_device();
  if (flags != (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP))
    misuse("host memory that not every device can write");
  *address = gpu.allocate_mapped(bytes);
  return 0;
}

Result cuMemFree_v2(Address address) {
  FAKE_CALL();
  require_no_capture(__func__, true);
  current_device();
  gpu.release(pointer(address));
  return 0;
}

Result cuMemcpyHtoD_v2(Address to, const void* from, std::size_t bytes) {
  FAKE_CALL();
  gpu.copy(current_device(), pointer(to), from, bytes, pointer(to));
  return 0;
}

Result cuMemcpyDtoH_v2(void* to, Address from, std::size_t bytes) {
  FAKE_CALL();
  gpu.copy(current_device(), to, pointer(from), bytes, pointer(from));
  return 0;
}

Result cuMemcpyDtoD_v2(Address to, Address from, std::size_t bytes) {
  FAKE_CALL();
  gpu.copy(current_device(), pointer(to), pointer(from), bytes, pointer(to));
  return 0;
}

Result cuEventCreate(Handle* event, unsigned) {
  FAKE_CALL();
  *event = gpu.events.add({current_device()});
  return 0;
}

Result cuEventDestroy_v2(Handle event) {
  FAKE_CALL();
  gpu.events.remove(event);
  return 0;
}

Result cuEventRecord(Handle event, Handle stream) {
  FAKE_CALL();
  gpu.record(current_device(), event, stream);
  return 0;
}

Result cuEventQuery(Handle event) {
  FAKE_CALL();
  require_no_capture(__func__, true);
  return gpu.is_ready(event) ? 0 : CUDA_ERROR_NOT_READY;
}

Result cuStreamWaitEvent(Handle stream, Handle event, unsigned) {
  FAKE_CALL();
  if (gpu.stream(stream, current_device()).is_captured)
    misuse("a stream that is being captured waits for work outside its graph");
  gpu.wait_for(current_device(), stream, event);
  return 0;
}

Result cuStreamIsCapturing(Handle stream, int* status) {
  FAKE_CALL();
  *status = gpu.stream(stream, current_device()).is_captured;
  return 0;
}

Result cuStreamGetCaptureInfo_v2(Handle stream, int* status, kw::u64*, Handle* graph,
                                 const Handle**, std::size_t*) {
  FAKE_CALL();
  *status = gpu.stream(stream, current_device()).is_captured;
  if (*status) *graph = stream;
  return 0;
}

Result cuUserObjectCreate(Handle* object, void* context, void (*destructor)(void*), unsigned count,
                          unsigned flags) {
  FAKE_CALL();
  if (count != 1 || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC) return kInvalidValue;
  *object = gpu.user_objects.add({current_device(), destructor, context});
  return 0;
}

Result cuUserObjectRelease(Handle object, unsigned count) {
  FAKE_CALL();
  if (count != 1 || gpu.user_objects.at(object).graph)
    misuse("a reference that is not the caller's is released");
  gpu.release_user_object(object);
  return 0;
}

Result cuGraphRetainUserObject(Handle graph, Handle object, unsigned count, unsigned flags) {
  FAKE_CALL();
  if (!graph || count != 1 || flags != CU_GRAPH_USER_OBJECT_MOVE) return kInvalidValue;
  gpu.user_objects.at(object).graph = graph;
  return 0;
}

Result cuThreadExchangeStreamCaptureMode(int* mode) {
  FAKE_CALL();
  fake::exchange_capture_mode(mode);
  return 0;
}
}
