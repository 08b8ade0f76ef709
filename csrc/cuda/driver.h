// The part of cuda.h that we call, under its own names. The driver is opened at run time, so that a
// wheel imports without it. A test compares these declarations with cuda.h.
#pragma once

#include <cstddef>

#include "cuda/tensor_map.h"

namespace kw::cuda {

// Here enums are int, and handles are void*.
using CUresult = int;
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUhostFn = void (*)(void*);
using CUcontext = void*;
using CUmodule = void*;
using CUfunction = void*;
using CUstream = void*;
using CUevent = void*;
using CUgraph = void*;
using CUgraphNode = void*;
using CUuserObject = void*;

struct CUlaunchAttribute {
  int id;
  alignas(8) int value[16];
};

struct CUlaunchConfig {
  unsigned grid[3], block[3], sharedMemBytes;
  CUstream hStream;
  CUlaunchAttribute* attrs;
  unsigned numAttrs;
};

// Each row: a function and its parameters.
#define KW_CUDA_FUNCTIONS(X)                                                                     \
  X(cuInit, (unsigned))                                                                          \
  X(cuDriverGetVersion, (int*))                                                                  \
  X(cuGetErrorName, (CUresult, const char**))                                                    \
  X(cuDeviceGetCount, (int*))                                                                    \
  X(cuDeviceGet, (CUdevice*, int))                                                               \
  X(cuDeviceGetName, (char*, int, CUdevice))                                                     \
  X(cuDeviceGetAttribute, (int*, int, CUdevice))                                                 \
  X(cuDevicePrimaryCtxRetain, (CUcontext*, CUdevice))                                            \
  X(cuCtxGetCurrent, (CUcontext*))                                                               \
  X(cuCtxPushCurrent_v2, (CUcontext))                                                            \
  X(cuCtxPopCurrent_v2, (CUcontext*))                                                            \
  X(cuCtxSynchronize, ())                                                                        \
  X(cuModuleLoadData, (CUmodule*, const void*))                                                  \
  X(cuModuleGetFunction, (CUfunction*, CUmodule, const char*))                                   \
  X(cuFuncGetAttribute, (int*, int, CUfunction))                                                 \
  X(cuLaunchKernelEx, (const CUlaunchConfig*, CUfunction, void**, void**))                       \
  X(cuFuncSetAttribute, (CUfunction, int, int))                                                  \
  X(cuLaunchKernel, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,     \
                     unsigned, CUstream, void**, void**))                                        \
  X(cuMemAlloc_v2, (CUdeviceptr*, std::size_t))                                                  \
  X(cuMemHostAlloc, (void**, std::size_t, unsigned))                                             \
  X(cuMemFree_v2, (CUdeviceptr))                                                                 \
  X(cuMemcpyHtoD_v2, (CUdeviceptr, const void*, std::size_t))                                    \
  X(cuMemcpyDtoH_v2, (void*, CUdeviceptr, std::size_t))                                          \
  X(cuEventCreate, (CUevent*, unsigned))                                                         \
  X(cuEventDestroy_v2, (CUevent))                                                                \
  X(cuEventRecord, (CUevent, CUstream))                                                          \
  X(cuEventQuery, (CUevent))                                                                     \
  X(cuStreamWaitEvent, (CUstream, CUevent, unsigned))                                            \
  X(cuStreamIsCapturing, (CUstream, int*))                                                       \
  X(cuStreamGetCaptureInfo_v2,                                                                   \
    (CUstream, int*, kw::u64*, CUgraph*, const CUgraphNode**, std::size_t*))                     \
  X(cuUserObjectCreate, (CUuserObject*, void*, CUhostFn, unsigned, unsigned))                    \
  X(cuUserObjectRelease, (CUuserObject, unsigned))                                               \
  X(cuGraphRetainUserObject, (CUgraph, CUuserObject, unsigned, unsigned))                        \
  X(cuThreadExchangeStreamCaptureMode, (int*))                                                   \
  X(cuTensorMapEncodeTiled, (CUtensorMap*, int, unsigned, void*, const kw::u64*, const kw::u64*, \
                             const unsigned*, const unsigned*, int, int, int, int))              \
  X(cuTensorMapEncodeIm2col,                                                                     \
    (CUtensorMap*, int, unsigned, void*, const kw::u64*, const kw::u64*, const int*, const int*, \
     unsigned, unsigned, const unsigned*, int, int, int, int))

// Each row: a constant and its value.
#define KW_CUDA_CONSTANTS(X)                                   \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                               \
  X(CUDA_ERROR_NOT_INITIALIZED, 3)                             \
  X(CUDA_ERROR_STUB_LIBRARY, 34)                               \
  X(CUDA_ERROR_NO_DEVICE, 100)                                 \
  X(CUDA_ERROR_INVALID_IMAGE, 200)                             \
  X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                         \
  X(CUDA_ERROR_INVALID_PTX, 218)                               \
  X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                   \
  X(CUDA_ERROR_INVALID_SOURCE, 300)                            \
  X(CUDA_ERROR_NOT_FOUND, 500)                                 \
  X(CUDA_ERROR_NOT_READY, 600)                                 \
  X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                   \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)              \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)          \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)          \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)        \
  X(CU_FUNC_ATTRIBUTE_PTX_VERSION, 5)                          \
  X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)  \
  X(CU_EVENT_DISABLE_TIMING, 2)                                \
  X(CU_MEMHOSTALLOC_PORTABLE, 1)                               \
  X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                              \
  X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                         \
  X(CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, 1)                      \
  X(CU_GRAPH_USER_OBJECT_MOVE, 1)                              \
  X(CU_TENSOR_MAP_DATA_TYPE_UINT8, 0)                          \
  X(CU_TENSOR_MAP_DATA_TYPE_UINT16, 1)                         \
  X(CU_TENSOR_MAP_DATA_TYPE_UINT32, 2)                         \
  X(CU_TENSOR_MAP_INTERLEAVE_NONE, 0)                          \
  X(CU_TENSOR_MAP_SWIZZLE_NONE, 0)                             \
  X(CU_TENSOR_MAP_SWIZZLE_32B, 1)                              \
  X(CU_TENSOR_MAP_SWIZZLE_64B, 2)                              \
  X(CU_TENSOR_MAP_SWIZZLE_128B, 3)                             \
  X(CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                     \
  X(CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0)

#define KW_DECLARE(name, value) constexpr int name = value;
KW_CUDA_CONSTANTS(KW_DECLARE)
#undef KW_DECLARE

// Sticky errors, after which the context is unusable. Older headers lack some of their names.
constexpr CUresult kFatalErrors[] = {226, 700, 702, 710, 714, 715, 716,
                                     717, 718, 719, 721, 810, 911};

struct Driver {
#define KW_DECLARE(name, parameters) CUresult(*name) parameters;
  KW_CUDA_FUNCTIONS(KW_DECLARE)
#undef KW_DECLARE
};

// Opens and initialises the driver the first time. Throws a Failure that says why it cannot.
const Driver& driver();

[[noreturn]] void fail(CUresult result, const char* doing);

inline void check(CUresult result, const char* doing) {
  if (result != 0) fail(result, doing);
}

}  // namespace kw::cuda
