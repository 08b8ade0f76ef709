// clang's builtins for MFMA and WMMA, each on the targets that have it.
#pragma once

// In place of clang's vectors.
template <class V, int COUNT>
struct Registers {
  V of[COUNT];
  V operator[](int i) const { return of[i]; }
};
typedef Registers<float, 4> KwSimFloat4;
typedef Registers<float, 8> KwSimFloat8;
typedef Registers<double, 4> KwSimDouble4;

// The last of an MFMA's arguments ask for broadcasts, which are not simulated.
#define KW_DEFINE(name, product, element, Accumulators, ...)                         \
  template <class... Zeros>                                                          \
  Accumulators __builtin_amdgcn_##name(__VA_ARGS__ a, __VA_ARGS__ b, Accumulators c, \
                                       Zeros... zeros) {                             \
    if ((zeros || ...)) kw_stop("the simulator has no broadcasts for MFMA");         \
    kw_sim_multiply(kw_sim_##product, kw_sim_##element, &a, &b, &c);                 \
    return c;                                                                        \
  }
#if defined(__GFX9__)
#ifndef __gfx90a__  // its 16-bit MFMAs flush subnormals, so kernels must not use them
KW_DEFINE(mfma_f32_16x16x16f16, mfma_16x16x16, f16, KwSimFloat4, Registers<_Float16, 4>)
KW_DEFINE(mfma_f32_16x16x16bf16_1k, mfma_16x16x16, bf16, KwSimFloat4, Registers<short, 4>)
#endif
KW_DEFINE(mfma_f32_16x16x4f32, mfma_f32_16x16x4, f32, KwSimFloat4, float)
KW_DEFINE(mfma_f64_16x16x4f64, mfma_f64_16x16x4, f64, KwSimDouble4, double)
#elif defined(__GFX11__)
KW_DEFINE(wmma_f32_16x16x16_f16_w32, wmma_gfx11, f16, KwSimFloat8, Registers<_Float16, 16>)
KW_DEFINE(wmma_f32_16x16x16_bf16_w32, wmma_gfx11, bf16, KwSimFloat8, Registers<short, 16>)
#elif defined(__GFX12__)
KW_DEFINE(wmma_f32_16x16x16_f16_w32_gfx12, wmma_gfx12, f16, KwSimFloat8, Registers<_Float16, 8>)
KW_DEFINE(wmma_f32_16x16x16_bf16_w32_gfx12, wmma_gfx12, bf16, KwSimFloat8, Registers<short, 8>)
#endif
#undef KW_DEFINE
