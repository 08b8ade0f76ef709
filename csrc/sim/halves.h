// Conversions of 16-bit floats that round as a GPU's instructions do, for any host.
#pragma once

inline float kw_sim_widen_f16(unsigned bits) {
  const unsigned exponent = bits >> 10 & 31, fraction = bits & 1023;
  float magnitude = float(fraction) * 0x1p-24f;
  if (exponent) {
    const unsigned wide = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
    magnitude = __builtin_bit_cast(float, wide);
  }
  return bits & 0x8000 ? -magnitude : magnitude;
}

inline unsigned kw_sim_narrow_f16(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x), sign = bits >> 16 & 0x8000;
  const float magnitude = __builtin_fabsf(x);
  if (x != x) return 0x7fff;
  if (magnitude >= 65520.0f) return sign | 0x7c00;
  if (magnitude < 0x1p-14f) return sign | unsigned(__builtin_rintf(magnitude * 0x1p24f));
  return sign | ((bits & 0x7fffffff) - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
}

inline float kw_sim_widen_bf16(unsigned bits) { return __builtin_bit_cast(float, bits << 16); }

inline unsigned kw_sim_narrow_bf16(float x) {
  const unsigned bits = __builtin_bit_cast(unsigned, x);
  return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
