// Makes the pairs of 16-bit operands from 4-bit codes.
#if __CUDA_ARCH__ >= 800
FUNCTION float nibble_unit(f16) { return 1; }
FUNCTION float nibble_unit(bf16) { return 1.0f / 64; }

// Gives (code - zero) * nibble_unit for two 4-bit codes, one from each 16-bit half of `word`. Half
// h gives its lowest nibble, or the next one if bit h of SECOND is set. The codes are masked,
// unshifted, into the mantissa of 1024 in f16, or of a subnormal in bf16. One multiply-add then
// scales them and subtracts the zero, exactly for any zero of 8 bits.
template <int SECOND, class E>
FUNCTION u32 centred_pair(E, u32 word, i32 zero) {
  const bool is_f16 = nibble_unit(E()) == 1;
  const u32 ones = (SECOND & 1) + (SECOND & 2) * 0x8000;
  const u32 factors = is_f16 ? 0x3c003c00 - ones * 0x1000 : 0x7f007f00 - ones * 0x200;
  const float drop = -nibble_unit(E()) * float(zero), base = is_f16 ? 1024 : 0;
  const float drops[] = {drop - base / (SECOND & 1 ? 16 : 1), drop - base / (SECOND & 2 ? 16 : 1)};
  const u32 placed = insert_bits(is_f16 ? 0x64006400 : 0, word, 0x000f000f + ones * 0xe1);
  return fma_pairs(E(), placed, factors, narrow_pair(E(), drops));
}

template <class E>
FUNCTION u32 scaled_pair(E, u32 centred, float scale) {
  const float scales[] = {scale / nibble_unit(E()), scale / nibble_unit(E())};
  const u32 minus_zero = 0x80008000;
  return fma_pairs(E(), centred, narrow_pair(E(), scales), minus_zero);
}
#endif
