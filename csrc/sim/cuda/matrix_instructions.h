// Stands in for templates/dialects/cuda/matrix_instructions.h, which is PTX.

template <bool TRANSPOSE>
FUNCTION void ldmatrix(u32* to, const void* row) {
  kw_sim_ldmatrix(to, row, TRANSPOSE);
}

template <class Accumulator>
FUNCTION void mma_16_rows(KwSimProduct product, KwSimElement element, Accumulator* top,
                          Accumulator* bottom, const void* a, const void* b) {
  Accumulator c[] = {top[0], top[1], bottom[0], bottom[1]};
  kw_sim_multiply(product, element, a, b, c);
  top[0] = c[0], top[1] = c[1], bottom[0] = c[2], bottom[1] = c[3];
}

FUNCTION void mma_m16n8k16(f16, float* top, float* bottom, const u32* a, const u32* b) {
  mma_16_rows(kw_sim_mma_m16n8k16, kw_sim_f16, top, bottom, a, b);
}

#if __CUDA_ARCH__ >= 800
FUNCTION void mma_m16n8k16(bf16, float* top, float* bottom, const u32* a, const u32* b) {
  mma_16_rows(kw_sim_mma_m16n8k16, kw_sim_bf16, top, bottom, a, b);
}

template <class E>
FUNCTION u32 fma_pairs(E, u32 a, u32 b, u32 c) {
  const auto half = [](u32 word, int shift) {
    E element;
    element.bits = u16(word >> shift);
    return double(float(element));
  };
  const auto fused = [&](int shift) { return E(half(a, shift) * half(b, shift) + half(c, shift)); };
  return fused(0).bits | u32(fused(16).bits) << 16;
}

FUNCTION u32 select_bytes(u32 low, u32 high, u32 choices) {
  const u64 word = low | u64(high) << 32;
  u32 chosen = 0;
  for (int i = 0; i < 4; ++i) chosen |= u32(word >> 8 * (choices >> 4 * i & 7) & 255) << 8 * i;
  return chosen;
}

FUNCTION u32 insert_bits(u32 base, u32 bits, u32 mask) { return base | (bits & mask); }

#if __CUDA_ARCH__ >= 900
FUNCTION void mma_m16n8k4(double* top, double* bottom, double a0, double a1, double b) {
  const double a[] = {a0, a1};
  mma_16_rows(kw_sim_mma_m16n8k4, kw_sim_f64, top, bottom, a, &b);
}
#endif

FUNCTION void mma_m8n8k4(double* c, double a, double b) {
  kw_sim_multiply(kw_sim_mma_m8n8k4, kw_sim_f64, &a, &b, c);
}

FUNCTION void let_later_kernel_start() {}
FUNCTION void await_earlier_kernel() {}

enum { HAS_ASYNC_COPY = 1 };

template <int BYTES, class E>
FUNCTION void copy_async(E* to, const E* from, bool inside = true) {
  kw_sim_copy_async(to, inside ? from : nullptr, BYTES);
}

FUNCTION void commit_copies() { kw_sim_commit_copies(); }

template <int PENDING>
FUNCTION void await_copies() {
  kw_sim_await_copies(PENDING);
}
#endif
