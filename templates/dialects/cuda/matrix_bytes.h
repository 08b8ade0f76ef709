// mma.sync for 8-bit operands: i8 from sm_80 on, and fp8 from sm_89 on. Their fragments are
// m16n8k16's with two elements in place of each one, so ldmatrix loads them.
template <class E>
struct ByteMma {
  enum { EXISTS = 1 };

  template <class C, class A, class B>
  static FUNCTION void multiply_add(C& c, const A& a, const B& b) {
    UNROLL for (int j = 0; j < 4; j += 2)
      mma_m16n8k32(E(), c.of[0] + j, c.of[1] + j, a.word, b.word + j);
  }
};

#if __CUDA_ARCH__ >= 800
template <>
struct ByteInstruction<i8> : ByteMma<i8> {};
#endif
#ifdef KW_HAS_FP8_MMA
template <>
struct ByteInstruction<f8e4m3> : ByteMma<f8e4m3> {};
template <>
struct ByteInstruction<f8e5m2> : ByteMma<f8e5m2> {};
#endif

// For the fragments of matrix_halves.h.
template <class E, class L, bool IS_B, class Tile>
FUNCTION auto widen_fragment(Fragment<L, IS_B, 2>& to, Tile tile, int lane)
    -> decltype(void(to.word)) {
  UNROLL for (int w = 0; w < 4; ++w) {
    const int line = (IS_B ? w / 2 : w % 2) * 8, k = (IS_B ? w % 2 : w / 2) * 8;
    const Vector<E, 2> pair = {
        *(const u16*)tile.at(line + group_of(lane), k + 2 * member_of(lane))};
    const float values[] = {float(pair[0]), float(pair[1])};
    to.word[w] = narrow_pair(L(), values);
  }
}
