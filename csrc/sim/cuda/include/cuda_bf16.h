// CUDA's bfloat16, as storage: arithmetic on it is done in float.
#pragma once

#include "sim/halves.h"

struct __nv_bfloat16 {
  unsigned short bits;
  __nv_bfloat16() = default;
  __nv_bfloat16(float x) : bits(kw_sim_narrow_bf16(x)) {}
  operator float() const { return kw_sim_widen_bf16(bits); }
};
typedef __nv_bfloat16 nv_bfloat16;

inline float __bfloat162float(__nv_bfloat16 x) { return x; }
inline __nv_bfloat16 __float2bfloat16(float x) { return x; }
inline __nv_bfloat16 __float2bfloat16_rn(float x) { return x; }
