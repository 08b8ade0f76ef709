// HIP mirrors CUDA's driver API, so the two backends share code that is written with CUDA's names.
#pragma once

#define cuCtxSynchronize hipDeviceSynchronize
#define cuEventCreate hipEventCreateWithFlags
#define cuEventDestroy_v2 hipEventDestroy
#define cuEventRecord hipEventRecord
#define cuGraphRetainUserObject hipGraphRetainUserObject
#define cuLaunchHostFunc hipLaunchHostFunc
#define cuLaunchKernel hipModuleLaunchKernel
#define cuMemAlloc_v2 hipMalloc
#define cuMemFree_v2 hipFree
#define cuMemHostAlloc hipHostMalloc
#define cuMemcpyDtoH_v2 hipMemcpyDtoH
#define cuMemcpyHtoD_v2 hipMemcpyHtoD
#define cuModuleGetFunction hipModuleGetFunction
#define cuStreamGetCaptureInfo_v2 hipStreamGetCaptureInfo_v2
#define cuStreamIsCapturing hipStreamIsCapturing
#define cuStreamWaitEvent hipStreamWaitEvent
#define cuThreadExchangeStreamCaptureMode hipThreadExchangeStreamCaptureMode
#define cuUserObjectCreate hipUserObjectCreate
#define cuUserObjectRelease hipUserObjectRelease

#include "cuda/driver_backend.h"
