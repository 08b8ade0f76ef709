// Metal's SIMD-group matrices, which need Apple7.
#pragma once

#ifndef KW_NO_MATRICES
namespace metal {

struct simdgroup_float8x8 {
  float kw_elements[2];
  float* thread_elements() { return kw_elements; }
};

inline void simdgroup_multiply_accumulate(thread simdgroup_float8x8& d, simdgroup_float8x8 a,
                                          simdgroup_float8x8 b, simdgroup_float8x8 c) {
  kw_sim_multiply(kw_sim_simdgroup_8x8, kw_sim_f32, &a, &b, &c);
  d = c;
}

}  // namespace metal
#endif
