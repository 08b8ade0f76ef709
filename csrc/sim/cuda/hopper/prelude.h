// What nvcc gives a source for sm_90a, beyond sim/cuda/prelude.h.
#pragma once

#define __CUDA_ARCH_FEAT_SM90_ALL 1
#define KW_SIMULATED

#include "sim/hopper.h"
#include "sim/kernel.h"

#define kw_barrier kw_sim_sync_block
#define kw_sim_warp_barrier kw_sim_sync_warp
#include "sim/cuda/prelude.h"
#undef kw_barrier
#undef kw_sim_warp_barrier

#include "sim/cuda/vectors.h"

#define __cluster_dims__(...)
#define __builtin_assume(condition) (void)0

inline size_t __cvta_generic_to_shared(const void* pointer) {
  return kw_sim_shared_address(pointer);
}
inline void* __cvta_shared_to_generic(size_t address) { return kw_sim_shared_pointer(address); }
