// The CUDA backend. It works in each device's primary context, which other libraries share. The
// null Stream is the legacy default stream.
#include "cuda/driver_backend.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cuda/driver.h"

namespace kw::cuda {
namespace {

constexpr int kMaxDevices = 64;

CUdevice handle_of(i32 device) {
  CUdevice handle = 0;
  check(driver().cuDeviceGet(&handle, device), "finding the device");
  return handle;
}

int attribute(i32 device, int which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, handle_of(device)), "asking about the device");
  return value;
}

// As in 75, for sm_75.
int capability(i32 device) {
  return attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

struct Cuda {
  using Address = CUdeviceptr;
  static constexpr i32 kDlpackDevice = kDLCUDA, kDlpackDefaultStream = 1;
  static constexpr int kNotReady = CUDA_ERROR_NOT_READY,
                       kCaptureImplicit = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  static constexpr int kRelaxedCapture = CU_STREAM_CAPTURE_MODE_RELAXED;
  static constexpr int kEventWithoutTiming = CU_EVENT_DISABLE_TIMING;
  static constexpr int kNoDestructorSync = CU_USER_OBJECT_NO_DESTRUCTOR_SYNC;
  static constexpr int kMoveToGraph = CU_GRAPH_USER_OBJECT_MOVE;
  static constexpr bool kPollsEvents = true;
  static constexpr unsigned kMappedMemory = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  static constexpr auto driver = cuda::driver;
  static constexpr auto check = cuda::check;
  static bool expect(CUresult result, CUresult answer) { return result == answer; }
  static bool has_user_objects() { return true; }

  // Makes a device current for this thread, and puts back what was current before.
  class OnDevice {
   public:
    explicit OnDevice(i32 device) : driver_(driver()) {
      static std::atomic<CUcontext> contexts[kMaxDevices];
      CUcontext context = contexts[device], current = nullptr;
      if (!context) {
        check(driver_.cuDevicePrimaryCtxRetain(&context, handle_of(device)), "creating a context");
        contexts[device] = context;
      }
      check(driver_.cuCtxGetCurrent(&current), "finding the current context");
      pushed_ = current != context;
      if (pushed_) check(driver_.cuCtxPushCurrent_v2(context), "entering the context");
    }
    OnDevice(const OnDevice&) = delete;
    ~OnDevice() {
      CUcontext context;
      if (pushed_)
        clean_up([&] { check(driver_.cuCtxPopCurrent_v2(&context), "leaving the context"); });
    }
    const Driver* operator->() const { return &driver_; }

   private:
    const Driver& driver_;
    bool pushed_;
  };

  static void describe(i32 device, DeviceInfo* info) {
    const int number = capability(device);
    check(driver().cuDeviceGetName(info->name, sizeof info->name, handle_of(device)),
          "naming the device");
    std::snprintf(info->architecture, sizeof info->architecture, "sm_%d", number);
    if (number < KW_CUDA_OLDEST) {
      throw Failure{Code::arch_not_built,
                    std::string(info->name) + " is " + info->architecture +
                        (number < 75 ? ", and kernels need sm_75 or later"
                                     : "; rebuild with 75 in CMAKE_CUDA_ARCHITECTURES")};
    }
    // Plans must match the code that runs. A build with only sm_75's PTX runs that on every GPU.
    const bool runs_sm_75 = number < 80 || KW_CUDA_ONLY_75;
    info->processors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    info->warp = 32;
    info->shared_bytes =
        runs_sm_75 ? 64 << 10
                   : attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (const char* cap = std::getenv("KERNELWRIGHT_CUDA_SHARED_KB"); cap && *cap) {
      char* end = nullptr;
      const long kilobytes = std::strtol(cap, &end, 10);
      if (*end || kilobytes < 99 || kilobytes > 1 << 20)
        throw Failure{Code::failed, "KERNELWRIGHT_CUDA_SHARED_KB is a number from 99 up"};
      info->shared_bytes = std::min(info->shared_bytes, i32(kilobytes << 10));
    }
    info->most_shared_bytes = info->shared_bytes;
    info->copies_async = info->narrow_tiles = !runs_sm_75;
    info->max_blocks = 0x7fffffff;
  }

  static void probe(i32* device_count) {
    check(driver().cuDeviceGetCount(device_count), "counting devices");
    if (*device_count == 0) fail(CUDA_ERROR_NO_DEVICE, "counting devices");
    if (*device_count > kMaxDevices) *device_count = kMaxDevices;
    i32 usable = 0;
    while (usable < *device_count - 1 && capability(usable) < KW_CUDA_OLDEST) ++usable;
    DeviceInfo info;
    describe(usable, &info);
  }

  // One fatbin serves every device. An op that is slow to compile has one for each dtype, found by
  // the suffix of the kernel's symbol.
  static const Image& image(i32, const char* op, const char* symbol) {
    const char* ending = std::strrchr(symbol, '_');
    const std::string part = std::string(op) + "." + (ending ? ending + 1 : "");
    for (const Image* image = kImages; image->op; ++image)
      if (std::strcmp(image->op, op) == 0 || image->op == part) return *image;
    throw Failure{Code::failed, std::string("there is no CUDA image of ") + op};
  }

  // The driver decompresses a fatbin.
  static std::string_view unpack(const Image& image) { return verified_bytes(image); }

  static CUmodule load(std::string_view image) {
    CUmodule module = nullptr;
    check(driver().cuModuleLoadData(&module, image.data()), "loading the op's image");
    return module;
  }

  // Raises the kernel's limit of dynamic shared memory, which starts at 48 KB less its static
  // shared memory. It is never lowered, since another thread or a graph may still need it.
  static void prepare(const Launch& work) {
    if (work.shared_bytes == 0) return;
    static std::mutex mutex;
    static auto& allowances = *new std::map<void*, u32>;
    const std::lock_guard lock(mutex);
    u32& allowed = allowances[work.kernel];
    if (work.shared_bytes <= allowed) return;
    check(driver().cuFuncSetAttribute(work.kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      int(work.shared_bytes)),
          "asking for shared memory");
    allowed = work.shared_bytes;
  }

  // Only code for sm_90 or later can wait for the kernel before it, and only drivers from CUDA 12.3
  // on can capture such a launch.
  static bool launch_overlapping(const Launch& work, Stream stream, void** arguments) {
    static const int version = [] {
      int found = 0;
      check(driver().cuDriverGetVersion(&found), "asking the driver's version");
      return found;
    }();
    int source = 0;
    check(driver().cuFuncGetAttribute(&source, CU_FUNC_ATTRIBUTE_PTX_VERSION, work.kernel),
          "asking about a kernel");
    if (source < 90 || version < 12030) return false;
    CUlaunchAttribute overlap = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    const Dim3 grid = work.grid, block = work.block;
    const CUlaunchConfig config = {{u32(grid.x), u32(grid.y), u32(grid.z)},
                                   {u32(block.x), u32(block.y), u32(block.z)},
                                   work.shared_bytes,
                                   stream,
                                   &overlap,
                                   1};
    check(driver().cuLaunchKernelEx(&config, work.kernel, arguments, nullptr),
          "launching a kernel");
    return true;
  }
};

void encode_tensor_map(i32 device, const TmaTiling* tiling, CUtensorMap* map) {
  const Cuda::OnDevice on(device);
  const TmaTiling& t = *tiling;
  const int type = t.element_bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                   : t.element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                          : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  const int swizzle = t.swizzle_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                      : t.swizzle_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                      : t.swizzle_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                              : CU_TENSOR_MAP_SWIZZLE_NONE;
  u32 steps[kMaxTmaRank] = {1, 1, 1, 1, 1};
  for (int axis = 0; t.is_im2col && axis < t.rank - 2; ++axis)
    steps[axis + 1] = t.element_strides[axis];
  check(t.is_im2col
            ? on->cuTensorMapEncodeIm2col(
                  map, type, t.rank, t.data, t.shape, t.strides + 1, t.lower_corner, t.upper_corner,
                  t.box[0], t.box[1], steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                  CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)
            : on->cuTensorMapEncodeTiled(map, type, t.rank, t.data, t.shape, t.strides + 1, t.box,
                                         steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                                         CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "encoding a tensor map");
}

constexpr Extension kExtension = {guarded<encode_tensor_map>};

constexpr Backend kTable = [] {
  Backend table = DriverBackend<Cuda>::kTable;
  table.extension = &kExtension;
  return table;
}();

}  // namespace
}  // namespace kw::cuda

PyMODINIT_FUNC PyInit__cuda() { return kw::backend_module("_cuda", kw::cuda::kTable); }
