// Adds the terms of 16 packed words, each to a sum of its own. See _int4_words.j2.
FUNCTION void add_chunk(acc* sums, const u8* codes, const acc* planes, const acc* scale,
                        const acc* zero) {
  u32 words[16];
  __builtin_memcpy(words, codes, sizeof words);
  NO_UNROLL for (int word = 0; word < 16; ++word) {
    acc low = -zero[word] * planes[128 + word], high = 0;
    for (int p = 0; p < 4; ++p) {
      low += acc(i32(words[word] & 15u << 4 * p)) * planes[16 * p + word];
      high += acc(i32(words[word] >> 16 & 15u << 4 * p)) * planes[16 * (p + 4) + word];
    }
    sums[word] += (low + high) * scale[word];
  }
}
