// What the dialect asks of an AMD GPU, in terms of clang's builtins.

// The hardware counts a grid in threads.
FUNCTION Index3 blocks_in_grid(Index3 block) {
  return {int(__builtin_amdgcn_grid_size_x() / u32(block.x)),
          int(__builtin_amdgcn_grid_size_y() / u32(block.y)),
          int(__builtin_amdgcn_grid_size_z() / u32(block.z))};
}

// The instruction only makes waves wait. The fences make them see each other's writes.
FUNCTION void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// A permute moves one word, and names a lane by four times its number.
template <class V>
FUNCTION V shuffle(V value, int lane) {
  int words[(sizeof(V) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(V));
  UNROLL for (int& word : words)
    word = __builtin_amdgcn_ds_bpermute((lane & (WARP - 1)) * 4, word);
  __builtin_memcpy(&value, words, sizeof(V));
  return value;
}

template <class V>
FUNCTION V shuffle_xor(V value, int mask) {
  const u32 below = __builtin_amdgcn_mbcnt_lo(~0u, 0);
  const u32 lane = WARP == 64 ? __builtin_amdgcn_mbcnt_hi(~0u, below) : below;
  return shuffle(value, int(lane) ^ mask);
}

#ifdef __AMDGCN__
#define KW_DEFINE(V)         \
  FUNCTION V per_lane(V x) { \
    asm("" : "+v"(x));       \
    return x;                \
  }
KW_DEFINE(float)
KW_DEFINE(double)
KW_DEFINE(i32)
KW_DEFINE(i64)
#undef KW_DEFINE

// What depends on this one is not hoisted out of loops either.
FUNCTION u32 per_lane(u32 x) {
  asm volatile("" : "+v"(x));
  return x;
}

template <class E>
FUNCTION E* per_lane(E* pointer) {
  asm volatile("" : "+v"(pointer));  // or it would be put off until the pointer is used
  return pointer;
}
#endif

// Has a kernel's argument read again from here on, so that its fields take no scalar registers
// in between.
template <class S>
FUNCTION const S& read_again(const S& argument) {
  int zero = 0;
#ifdef __AMDGCN__
  asm volatile("" : "+s"(zero));
#endif
  return *(const S*)((const char*)&argument + zero);
}

// The f16 in the low half of `bits`.
FUNCTION float widen_f16(u32 bits) { return float(__builtin_bit_cast(_Float16, u16(bits))); }

// If it can see where x came from, clang turns a product and this rounding into one multiply-add
// of +0, even with contraction off. That loses the sign of a zero.
FUNCTION u32 f16_bits(float x) {
#ifdef __AMDGCN__
  asm("" : "+v"(x));
#endif
  return __builtin_bit_cast(u16, _Float16(x));
}

// Rounds to nearest, ties to even. A NaN is kept apart, since its carry could reach the sign.
FUNCTION u32 bf16_bits(float x) {
  const u32 bits = as_bits(x);
  return x != x ? 0x7fffu : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16;
}

FUNCTION u32 narrow_f16(float low, float high) { return f16_bits(low) | f16_bits(high) << 16; }
FUNCTION u32 narrow_bf16(float low, float high) { return bf16_bits(low) | bf16_bits(high) << 16; }

// 2^x to two ulps, for a result that is a normal number.
FUNCTION float exp2_normal(float x) { return __builtin_amdgcn_exp2f(x); }
