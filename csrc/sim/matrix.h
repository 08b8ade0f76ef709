// Warp-level matrix instructions: mma.sync, MFMA, WMMA and simdgroup_matrix. Kernels include this,
// so it includes no standard header.
#pragma once

enum KwSimElement {
  kw_sim_f16,
  kw_sim_bf16,
  kw_sim_f32,
  kw_sim_f64,
  kw_sim_f8e4m3,
  kw_sim_f8e5m2,
  kw_sim_i8,
  kw_sim_u8
};

enum KwSimProduct {
  kw_sim_mma_m16n8k16,
  kw_sim_mma_m16n8k32,
  kw_sim_mma_m16n8k4,
  kw_sim_mma_m8n8k4,
  kw_sim_mfma_16x16x16,
  kw_sim_mfma_16x16x32,
  kw_sim_mfma_f32_16x16x4,
  kw_sim_mfma_f64_16x16x4,
  kw_sim_wmma_gfx11,
  kw_sim_wmma_gfx12,
  kw_sim_wmma_gfx12_bytes,
  kw_sim_simdgroup_8x8,
};

extern "C" {

// c += a b. Each points to this lane's registers, in the order of the maker's manual. The elements
// of c are f64 if those of a and b are, i32 if those are integers, and otherwise f32.
void kw_sim_multiply(KwSimProduct product, KwSimElement element, const void* a, const void* b,
                     void* c);

// PTX's ldmatrix.m8n8.x4.b16.
void kw_sim_ldmatrix(unsigned* to, const void* row, bool transpose);
// PTX's stmatrix.m8n8.x4.b16.
void kw_sim_stmatrix(void* row, const unsigned* from, bool transposes);
}
