// The part of the CUDA driver's interface that we call. It is opened at run time, so that a wheel
// imports without it. tests/cuda/test_driver.py checks these declarations against cuda.h.
#pragma once

#include <cstddef>

#include "cuda/tensor_map.h"

namespace kw::cuda {

using Result = int;
using Handle = void*;  // a context, module, function, stream, event, graph or user object
using Address = unsigned long long;

// Each row: our name, the driver's symbol, and its parameters.
#define KW_CUDA_FUNCTIONS(X)                                                                       \
  X(init, cuInit, (unsigned))                                                                      \
  X(version, cuDriverGetVersion, (int*))                                                           \
  X(error_name, cuGetErrorName, (Result, const char**))                                            \
  X(device_count, cuDeviceGetCount, (int*))                                                        \
  X(device, cuDeviceGet, (int*, int))                                                              \
  X(device_name, cuDeviceGetName, (char*, int, int))                                               \
  X(attribute, cuDeviceGetAttribute, (int*, int, int))                                             \
  X(retain_context, cuDevicePrimaryCtxRetain, (Handle*, int))                                      \
  X(current_context, cuCtxGetCurrent, (Handle*))                                                   \
  X(push_context, cuCtxPushCurrent_v2, (Handle))                                                   \
  X(pop_context, cuCtxPopCurrent_v2, (Handle*))                                                    \
  X(synchronize, cuCtxSynchronize, ())                                                             \
  X(load_module, cuModuleLoadData, (Handle*, const void*))                                         \
  X(function, cuModuleGetFunction, (Handle*, Handle, const char*))                                 \
  X(set_attribute, cuFuncSetAttribute, (Handle, int, int))                                         \
  X(launch, cuLaunchKernel,                                                                        \
    (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, \
     void**))                                                                                      \
  X(allocate, cuMemAlloc_v2, (Address*, std::size_t))                                              \
  X(allocate_mapped, cuMemHostAlloc, (void**, std::size_t, unsigned))                              \
  X(release, cuMemFree_v2, (Address))                                                              \
  X(upload, cuMemcpyHtoD_v2, (Address, const void*, std::size_t))                                  \
  X(download, cuMemcpyDtoH_v2, (void*, Address, std::size_t))                                      \
  X(create_event, cuEventCreate, (Handle*, unsigned))                                              \
  X(destroy_event, cuEventDestroy_v2, (Handle))                                                    \
  X(record_event, cuEventRecord, (Handle, Handle))                                                 \
  X(query_event, cuEventQuery, (Handle))                                                           \
  X(wait_event, cuStreamWaitEvent, (Handle, Handle, unsigned))                                     \
  X(is_capturing, cuStreamIsCapturing, (Handle, int*))                                             \
  X(capture_info, cuStreamGetCaptureInfo_v2,                                                       \
    (Handle, int*, kw::u64*, Handle*, const Handle**, std::size_t*))                               \
  X(create_user_object, cuUserObjectCreate, (Handle*, void*, void (*)(void*), unsigned, unsigned)) \
  X(release_user_object, cuUserObjectRelease, (Handle, unsigned))                                  \
  X(give_to_graph, cuGraphRetainUserObject, (Handle, Handle, unsigned, unsigned))                  \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (int*))                              \
  X(map_tiles, cuTensorMapEncodeTiled,                                                             \
    (CUtensorMap*, int, unsigned, void*, const kw::u64*, const kw::u64*, const unsigned*,          \
     const unsigned*, int, int, int, int))                                                         \
  X(map_windows, cuTensorMapEncodeIm2col,                                                          \
    (CUtensorMap*, int, unsigned, void*, const kw::u64*, const kw::u64*, const int*, const int*,   \
     unsigned, unsigned, const unsigned*, int, int, int, int))

// Each row: our name, the driver's, and its value.
#define KW_CUDA_CONSTANTS(X)                                                      \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                    \
  X(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED, 3)                               \
  X(kStubLibrary, CUDA_ERROR_STUB_LIBRARY, 34)                                    \
  X(kNoDevice, CUDA_ERROR_NO_DEVICE, 100)                                         \
  X(kInvalidImage, CUDA_ERROR_INVALID_IMAGE, 200)                                 \
  X(kNoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                           \
  X(kInvalidPtx, CUDA_ERROR_INVALID_PTX, 218)                                     \
  X(kUnsupportedPtx, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                     \
  X(kInvalidSource, CUDA_ERROR_INVALID_SOURCE, 300)                               \
  X(kNotFound, CUDA_ERROR_NOT_FOUND, 500)                                         \
  X(kNotReady, CUDA_ERROR_NOT_READY, 600)                                         \
  X(kCaptureImplicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                    \
  X(kProcessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                    \
  X(kMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                     \
  X(kMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                     \
  X(kBlockSharedBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(kMaxSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)          \
  X(kEventWithoutTiming, CU_EVENT_DISABLE_TIMING, 2)                              \
  X(kPortable, CU_MEMHOSTALLOC_PORTABLE, 1)                                       \
  X(kMapped, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                        \
  X(kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                           \
  X(kNoDestructorSync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, 1)                      \
  X(kMoveToGraph, CU_GRAPH_USER_OBJECT_MOVE, 1)                                   \
  X(kTwoBytes, CU_TENSOR_MAP_DATA_TYPE_UINT16, 1)                                 \
  X(kFourBytes, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2)                                \
  X(kNotInterleaved, CU_TENSOR_MAP_INTERLEAVE_NONE, 0)                            \
  X(kSwizzle128, CU_TENSOR_MAP_SWIZZLE_128B, 3)                                   \
  X(kFetch128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                             \
  X(kFillWithZeros, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0)

#define KW_DECLARE(name, theirs, value) constexpr int name = value;
KW_CUDA_CONSTANTS(KW_DECLARE)
#undef KW_DECLARE

// The errors of which cuda.h says that the context can do no more. Older headers lack some names.
constexpr Result kFatalErrors[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};

struct Driver {
#define KW_DECLARE(name, symbol, parameters) Result(*name) parameters;
  KW_CUDA_FUNCTIONS(KW_DECLARE)
#undef KW_DECLARE
};

// Opens and initialises the driver the first time. Throws a Failure that says why it cannot.
const Driver& driver();

[[noreturn]] void fail(Result result, const char* doing);

inline void check(Result result, const char* doing) {
  if (result != 0) fail(result, doing);
}

}  // namespace kw::cuda
