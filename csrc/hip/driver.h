// The part of HIP's interface that we call. It is opened at run time, so that a wheel imports
// without it. tests/hip/test_declarations.py checks all this against the headers of ROCm 6 and 7.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/backend.h"

namespace kw::hip {

using Result = int;
using Handle = void*;  // a module, function, stream, event, graph or user object
using Address = void*;

// hipDeviceProp_tR0600, whose name fixes its layout. Nothing else tells a device's target.
struct alignas(8) Properties {
  char name[256];
  char unused_256[52];
  int warp;
  char unused_312[8];
  int max_block_threads;
  char unused_324[64];
  int processors;
  char unused_392[768];
  char target[256];  // as in "gfx942:sramecc+:xnack-"
  char unused_1416[56];
};

// Each row: our name, the runtime's symbol, and its parameters.
#define KW_HIP_FUNCTIONS(X)                                                                        \
  X(version, hipRuntimeGetVersion, (int*))                                                         \
  X(error_name, hipDrvGetErrorName, (Result, const char**))                                        \
  X(forget_error, hipGetLastError, ())                                                             \
  X(device_count, hipGetDeviceCount, (int*))                                                       \
  X(properties, hipGetDevicePropertiesR0600, (Properties*, int))                                   \
  X(current_device, hipGetDevice, (int*))                                                          \
  X(set_device, hipSetDevice, (int))                                                               \
  X(synchronize, hipDeviceSynchronize, ())                                                         \
  X(load_module, hipModuleLoadData, (Handle*, const void*))                                        \
  X(function, hipModuleGetFunction, (Handle*, Handle, const char*))                                \
  X(launch, hipModuleLaunchKernel,                                                                 \
    (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, \
     void**))                                                                                      \
  X(allocate, hipMalloc, (Address*, std::size_t))                                                  \
  X(allocate_mapped, hipHostMalloc, (void**, std::size_t, unsigned))                               \
  X(release, hipFree, (Address))                                                                   \
  X(find_allocation, hipMemGetAddressRange, (Address*, std::size_t*, Address))                     \
  X(upload, hipMemcpyHtoD, (Address, const void*, std::size_t))                                    \
  X(download, hipMemcpyDtoH, (void*, Address, std::size_t))                                        \
  X(create_event, hipEventCreateWithFlags, (Handle*, unsigned))                                    \
  X(destroy_event, hipEventDestroy, (Handle))                                                      \
  X(record_event, hipEventRecord, (Handle, Handle))                                                \
  X(wait_event, hipStreamWaitEvent, (Handle, Handle, unsigned))                                    \
  X(is_capturing, hipStreamIsCapturing, (Handle, int*))                                            \
  X(launch_callback, hipLaunchHostFunc, (Handle, void (*)(void*), void*))                          \
  X(capture_info, hipStreamGetCaptureInfo_v2,                                                      \
    (Handle, int*, unsigned long long*, Handle*, const Handle**, std::size_t*))                    \
  X(create_user_object, hipUserObjectCreate,                                                       \
    (Handle*, void*, void (*)(void*), unsigned, unsigned))                                         \
  X(release_user_object, hipUserObjectRelease, (Handle, unsigned))                                 \
  X(give_to_graph, hipGraphRetainUserObject, (Handle, Handle, unsigned, unsigned))                 \
  X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, (int*))

// Each row: our name, the runtime's, and its value.
#define KW_HIP_CONSTANTS(X)                               \
  X(kInvalidValue, hipErrorInvalidValue, 1)               \
  X(kOutOfMemory, hipErrorOutOfMemory, 2)                 \
  X(kInsufficientDriver, hipErrorInsufficientDriver, 35)  \
  X(kNoDevice, hipErrorNoDevice, 100)                     \
  X(kInvalidImage, hipErrorInvalidImage, 200)             \
  X(kNoBinaryForGpu, hipErrorNoBinaryForGpu, 209)         \
  X(kInvalidKernelFile, hipErrorInvalidKernelFile, 218)   \
  X(kInvalidSource, hipErrorInvalidSource, 300)           \
  X(kNotFound, hipErrorNotFound, 500)                     \
  X(kIllegalAddress, hipErrorIllegalAddress, 700)         \
  X(kLaunchTimeOut, hipErrorLaunchTimeOut, 702)           \
  X(kAssert, hipErrorAssert, 710)                         \
  X(kLaunchFailure, hipErrorLaunchFailure, 719)           \
  X(kCaptureImplicit, hipErrorStreamCaptureImplicit, 906) \
  X(kEventWithoutTiming, hipEventDisableTiming, 2)        \
  X(kNoDestructorSync, hipUserObjectNoDestructorSync, 1)  \
  X(kMoveToGraph, hipGraphUserObjectMove, 1)              \
  X(kPortable, hipHostMallocPortable, 1)                  \
  X(kMapped, hipHostMallocMapped, 2)                      \
  X(kCoherent, hipHostMallocCoherent, 0x40000000)         \
  X(kRelaxedCapture, hipStreamCaptureModeRelaxed, 2)

#define KW_DECLARE(name, theirs, value) constexpr int name = value;
KW_HIP_CONSTANTS(KW_DECLARE)
#undef KW_DECLARE

struct Driver {
#define KW_DECLARE(name, symbol, parameters) Result(*name) parameters;
  KW_HIP_FUNCTIONS(KW_DECLARE)
#undef KW_DECLARE
  int release_number;  // 602 for ROCm 6.2
};

// Notes the copies of the runtime in Python's packages, which PyTorch or CuPy would load if it were
// imported later, so that we share it. It needs Python's lock.
void find_packaged_copies();

// The paths of the copies that the process has loaded, if there are several.
std::vector<std::string> rival_copies();

// Opens the runtime the first time. Throws a Failure that says why it cannot.
const Driver& driver();

// `advice` follows the error's name, unless the error has advice of its own.
[[noreturn]] void fail(Result result, const char* doing, const char* advice = "");

inline void check(Result result, const char* doing) {
  if (result != 0) fail(result, doing);
}

}  // namespace kw::hip
