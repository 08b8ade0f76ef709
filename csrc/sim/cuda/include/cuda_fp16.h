// CUDA's 16-bit float, as storage: arithmetic on it is done in float.
#pragma once

#include "sim/halves.h"

struct __half {
  unsigned short bits;
  __half() = default;
  __half(float x) : bits(kw_sim_narrow_f16(x)) {}
  operator float() const { return kw_sim_widen_f16(bits); }
};
typedef __half half;

inline float __half2float(__half x) { return x; }
inline __half __float2half(float x) { return x; }
inline __half __float2half_rn(float x) { return x; }
