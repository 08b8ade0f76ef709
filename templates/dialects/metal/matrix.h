// simdgroup_matrix, on macOS. A build for iOS also serves Apple6, which has none.
//
// The specification does not say which lane holds which element. This is the layout that Apple's
// MLX relies on: a lane has two neighbours in one row of each 8 x 8 matrix.
enum { GROUPS = WARP == 1 ? 1 : 8, MEMBERS = WARP / GROUPS };
FUNCTION int group_of(int lane) { return (lane >> 2 & 4) | (lane >> 1 & 3); }
FUNCTION int member_of(int lane) { return (lane >> 2 & 2) | (lane & 1); }
FUNCTION int lane_of(int group, int member) {
  return (group & 4) << 2 | (member & 2) << 2 | (group & 3) << 1 | (member & 1);
}
FUNCTION int fma_lane_map(int lane) { return lane; }

#ifndef KW_NO_MATRICES
FUNCTION metal::simdgroup_float8x8 quarter_of(float first, float second) {
  metal::simdgroup_float8x8 quarter;
  quarter.thread_elements()[0] = first;
  quarter.thread_elements()[1] = second;
  return quarter;
}

// Every dtype is multiplied as f32, in which a product of 16-bit numbers is exact.
template <class E>
struct Unit<E, sizeof(E)> {
  enum { IS_HARDWARE = 1, K = 8, RUN = 2, A_DEPTH = 2, B_DEPTH = 1, B_BY_COLUMN = 1 };
  typedef float Held;

  template <class C, class A, class B>
  static FUNCTION void multiply_add(LOCAL C& c, LOCAL const A& a, LOCAL const B& b) {
    UNROLL for (int r = 0; r < 2; ++r) {
      UNROLL for (int j = 0; j < 4; j += 2) {
        metal::simdgroup_float8x8 accum = quarter_of(c.of[r][j], c.of[r][j + 1]);
        metal::simdgroup_multiply_accumulate(accum, quarter_of(a.of[r][0], a.of[r][1]),
                                             quarter_of(b.of[j][0], b.of[j + 1][0]), accum);
        c.of[r][j] = accum.thread_elements()[0];
        c.of[r][j + 1] = accum.thread_elements()[1];
      }
    }
  }
};
#endif
