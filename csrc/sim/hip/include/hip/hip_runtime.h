// What native HIP code takes from this header, on the host. Most of it is spelled as in CUDA.
#pragma once

#include "sim/cuda/memory.h"
#include "sim/cuda/native.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

#define threadIdx kw_sim_thread_id()
#define blockIdx kw_sim_block_id()
#define blockDim kw_sim_block_size()
#define gridDim kw_sim_grid_size()

#ifdef __GFX9__
constexpr int warpSize = 64;
#else
constexpr int warpSize = 32;
#endif

#define __syncthreads() (kw_at(__FILE__, __LINE__, false), __builtin_amdgcn_s_barrier())

// `width` splits a wave into parts that shuffle separately.
template <class V>
V __shfl(V value, int lane, int width = warpSize) {
  return kw_shuffle(value, (kw_lane() & -width) | (lane & (width - 1)));
}

template <class V>
V __shfl_up(V value, unsigned delta, int width = warpSize) {
  const unsigned lane = kw_lane();
  return kw_shuffle(value, lane % width < delta ? lane : lane - delta);
}

template <class V>
V __shfl_down(V value, unsigned delta, int width = warpSize) {
  const unsigned lane = kw_lane();
  return kw_shuffle(value, lane % width + delta < unsigned(width) ? lane + delta : lane);
}

template <class V>
V __shfl_xor(V value, int flip, int width = warpSize) {
  const int lane = kw_lane(), other = lane ^ flip;
  return kw_shuffle(value, other > (lane | (width - 1)) ? lane : other);
}

inline unsigned long long __ballot(int vote) {
  const KwLanes lanes = kw_exchange(~0ul, vote != 0);
  unsigned long long votes = 0;
  for (int lane = 0; lane < warpSize; ++lane)
    votes |= (lanes.present >> lane & lanes.bits[lane] & 1) << lane;
  return votes;
}

inline int __any(int vote) { return __ballot(vote) != 0; }
inline int __all(int vote) { return __ballot(!vote) == 0; }
