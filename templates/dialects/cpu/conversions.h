// Conversions of single 16-bit values, in integer arithmetic that vectorises. Arrays of f16 use
// F16C or NEON where the CPU has it.

FUNCTION float widen_f16(u32 bits) {
  const u32 magnitude = (bits & 0x7fffu) << 13;
  const u32 normal = magnitude + (magnitude >= 0x0f800000u ? 0x70000000u : 0x38000000u);
  const float subnormal = as_float(magnitude + 0x38800000u) - 6.103515625e-5f;
  return as_float((magnitude < 0x00800000u ? as_bits(subnormal) : normal) | (bits & 0x8000u) << 16);
}

FUNCTION u32 f16_bits(float x) {
  const u32 magnitude = as_bits(x) & 0x7fffffffu;
  const u32 normal = (magnitude - 0x38000000u + 0xfffu + (magnitude >> 13 & 1)) >> 13;
  const u32 subnormal = as_bits(abs(x) + 0.5f) - as_bits(0.5f);  // an ulp of 0.5 is f16's smallest
  const u32 finite = abs(x) < 6.103515625e-5f ? subnormal : normal;
  return (abs(x) < 65520.0f ? finite : (x != x ? 0x7e00u : 0x7c00u)) | (as_bits(x) >> 16 & 0x8000u);
}

FUNCTION u32 bf16_bits(float x) {
  // With ?:, GCC would pack the test for NaN into 16-bit lanes as well as the value.
  const u32 rounded = as_bits(x) + 0x7fffu + (as_bits(x) >> 16 & 1);
  return (rounded ^ ((rounded ^ 0x7fc00000u) & -u32(x != x))) >> 16;
}

FUNCTION u32 narrow_f16(float low, float high) { return f16_bits(low) | f16_bits(high) << 16; }
FUNCTION u32 narrow_bf16(float low, float high) { return bf16_bits(low) | bf16_bits(high) << 16; }

// These convert all of `count` elements and return that, or return 0 if they cannot. The last
// vector overlaps the one before it.
#if defined(__F16C__)
#if defined(__AVX512F__)
constexpr int F16_LANES = 16;
#else
constexpr int F16_LANES = 8;
#endif

template <bool WIDENS, int LANES = F16_LANES>
FUNCTION int convert_f16_vectors(u16* halves, float* floats, int count) {
  typedef u16 Halves __attribute__((vector_size(2 * LANES), aligned(2), may_alias));
  typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
  const auto convert = [&](int i) __attribute__((always_inline)) {
    if constexpr (WIDENS)
      asm("vcvtph2ps %1, %0" : "=v"(*(Floats*)(floats + i)) : "m"(*(Halves*)(halves + i)));
    else
      asm("vcvtps2ph $0, %1, %0" : "=v"(*(Halves*)(halves + i)) : "v"(*(Floats*)(floats + i)));
  };
  if constexpr (LANES > 8)
    if (count < LANES) return convert_f16_vectors<WIDENS, 8>(halves, floats, count);
  if (count < LANES) return 0;
  for (int i = 0; i < count - LANES; i += LANES) convert(i);
  convert(count - LANES);
  return count;
}

FUNCTION int widen_f16_vectors(const u16* from, float* to, int count) {
  return convert_f16_vectors<true>((u16*)from, to, count);
}

FUNCTION int narrow_f16_vectors(const float* from, u16* to, int count) {
  return convert_f16_vectors<false>(to, (float*)from, count);
}
#elif defined(__aarch64__)
FUNCTION int widen_f16_vectors(const u16* from, float* to, int count) {
  SIMD for (int i = 0; i < count; ++i)
    to[i] = ((const __fp16*)from)[i];
  return count;
}

FUNCTION int narrow_f16_vectors(const float* from, u16* to, int count) {
  SIMD for (int i = 0; i < count; ++i)
    ((__fp16*)to)[i] = from[i];
  return count;
}
#else
FUNCTION int widen_f16_vectors(const u16*, float*, int) { return 0; }
FUNCTION int narrow_f16_vectors(const float*, u16*, int) { return 0; }
#endif
