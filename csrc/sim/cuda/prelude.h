// What nvcc gives every CUDA source, on the host. It includes no standard header, since <cmath>
// takes longer to compile than a kernel does.
#pragma once

#include "sim/halves.h"
#include "sim/kernel.h"

#define __CUDACC__ 1
#ifndef __CUDA_ARCH__
#define __CUDA_ARCH__ 800
#endif
#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static

#define threadIdx kw_sim_thread_id()
#define blockIdx kw_sim_block_id()
#define blockDim kw_sim_block_size()
#define gridDim kw_sim_grid_size()
constexpr int warpSize = 32;
typedef __SIZE_TYPE__ size_t;

#include "sim/cuda/maths.h"
#include "sim/cuda/memory.h"
#include "sim/cuda/synchronization.h"
