// mma.sync's lane mapping, and its f64 form. matrix_halves.h has f16 and bf16. f32 uses plain
// multiply-adds, since tensor cores would round it to TF32.
enum { GROUPS = 8, MEMBERS = 4 };
FUNCTION int group_of(int lane) { return lane >> 2; }
FUNCTION int member_of(int lane) { return lane & 3; }
FUNCTION int lane_of(int group, int member) { return group * 4 + member; }

// The lane mapping for plain multiply-adds. A vector load from shared memory takes half as long if
// each lane reads the same address as lane ^ 1, or as lane ^ 2. Exchanging bits 1 and 3 of the
// lane's number makes that true for both A and B.
FUNCTION int fma_lane_map(int lane) { return (lane & 21) | (lane >> 2 & 2) | (lane << 2 & 8); }

FUNCTION u32 narrow_pair(f16, const float* pair) { return narrow_f16(pair[0], pair[1]); }
FUNCTION u32 narrow_pair(bf16, const float* pair) { return narrow_bf16(pair[0], pair[1]); }

#if __CUDA_ARCH__ >= 800
template <class E>
struct Unit<E, 8> {
  enum { IS_HARDWARE = 1, K = 4, RUN = 2, A_DEPTH = 1, B_DEPTH = 1, B_BY_COLUMN = 0 };
  typedef double Held;

  template <class C, class A, class B>
  static FUNCTION void multiply_add(C& c, const A& a, const B& b) {
    UNROLL for (int j = 0; j < 2; ++j) {
#if __CUDA_ARCH__ >= 900
      mma_m16n8k4(c.of[0] + 2 * j, c.of[1] + 2 * j, a.of[0][0], a.of[1][0], b.of[j][0]);
#else
      UNROLL for (int r = 0; r < 2; ++r)
        mma_m8n8k4(c.of[r] + 2 * j, a.of[r][0], b.of[j][0]);
#endif
    }
  }
};

// In f64 a lane holds one k of A but pairs of columns of C, so the conversion has to shuffle.
template <class E>
FUNCTION void a_from_c(Fragment<E, false, 8>& a, const MatrixC<E>& c, int part, int lane) {
  const int holder = lane_of(group_of(lane), part % 2 * 2 + member_of(lane) / 2);
  UNROLL for (int r = 0; r < 2; ++r) {
    const double* pair = c.of[r] + part / 2 * 2;
    const double even = shuffle(pair[0], holder), odd = shuffle(pair[1], holder);
    a.of[r][0] = lane % 2 ? odd : even;
  }
}
#endif
