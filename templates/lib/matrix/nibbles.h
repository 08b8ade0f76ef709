// A warp's product of 4-bit codes straight from registers, on CUDA.

// 32 codes, each of which stands for (code - zero) * scale.
template <class E>
struct Nibbles {
  Vector<u8, 16> codes;
  i32 zero;
  Vector<E, 1> scale;
};

#if __CUDA_ARCH__ >= 800
// centred_pair yields codes four columns apart, so x is permuted to match them.
template <bool SAME_SCALES, class E>
FUNCTION void warp_mma_nibbles(Values<float, 4>& sums, Nibbles<E> top, Nibbles<E> bottom,
                               Vector<E, 32> x) {
  float unscaled[4] = {};
  float* const to = SAME_SCALES ? unscaled : sums.of;
  UNROLL for (int step = 0; step < 8; ++step) {
    u32 a[4];
    UNROLL for (int r = 0; r < 2; ++r) {
      const Nibbles<E> own = r ? bottom : top;
      const u32 word = own.codes.word[step / 2] >> step % 2 * 8;
      a[r] = centred_pair<0>(E(), word, own.zero), a[r + 2] = centred_pair<3>(E(), word, own.zero);
      UNROLL for (int i = r; i < 4 && !SAME_SCALES; i += 2)
        a[i] = scaled_pair(E(), a[i], own.scale[0]);
    }
    const u32* const words = x.word + step / 2 * 4 + step % 2;
    const u32 b[] = {select_bytes(words[0], words[2], 0x5410),
                     select_bytes(words[0], words[2], 0x7632)};
    mma_m16n8k16(E(), to, to + 2, a, b);
  }
  UNROLL for (int i = 0; i < 4 && SAME_SCALES; ++i)
    sums.of[i] += unscaled[i] * ((i < 2 ? top : bottom).scale[0] / nibble_unit(E()));
}
#else
template <bool SAME_SCALES, class E>
FUNCTION void warp_mma_nibbles(Values<float, 4>& sums, Nibbles<E> top, Nibbles<E> bottom,
                               Vector<E, 32> x) {
  const int member = member_of(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
  NO_UNROLL for (int row = 0; row < 8; ++row) {
    Vector<E, 32> other;
    UNROLL for (int w = 0; w < 16; ++w)
      other.word[w] = shuffle(x.word[w], lane_of(row, member));
    UNROLL for (int r = 0; r < 2; ++r) {
      const Nibbles<E> own = r ? bottom : top;
      float sum = 0;
      UNROLL for (int j = 0; j < 32; ++j)
        sum += float(int(own.codes.word[j / 8] >> j % 8 * 4 & 15) - own.zero) * other[j];
      sum *= own.scale[0], sum += shuffle_xor(sum, 1), sum += shuffle_xor(sum, 2);
      UNROLL for (int c = 0; c < 2; ++c)
        if (row == 2 * member + c) sums.of[2 * r + c] += sum;
    }
  }
}
#endif
