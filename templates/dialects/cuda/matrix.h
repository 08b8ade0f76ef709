// mma.sync, for f16, bf16 and f64. The tensor cores have no f32 but TF32, so that gets none.
enum { GROUPS = 8, MEMBERS = 4 };
FUNCTION int group_of(int lane) { return lane >> 2; }
FUNCTION int member_of(int lane) { return lane & 3; }
FUNCTION int lane_of(int group, int member) { return group * 4 + member; }

// Each word is a lane's share of an 8 x 8 quarter. In A the first two words are the first 8 k, and
// in B the first 8 columns, as the instruction wants them side by side.
template <class E, bool IS_B>
struct Fragment<E, IS_B, 2> {
  u32 word[4];
};

template <class E>
struct Unit<E, 2> {
  enum { IS_HARDWARE = 1, K = 16, RUN = 2 };

  template <class C, class A, class B>
  static FUNCTION void multiply_add(C& c, const A& a, const B& b) {
    UNROLL for (int j = 0; j < 4; j += 2)
      mma_m16n8k16(E(), c.of[0] + j, c.of[1] + j, a.word, b.word + j);
  }
};

template <bool K_FASTEST, class E, bool IS_B, class Tile>
FUNCTION void load_fragment(Fragment<E, IS_B, 2>& to, Tile tile, int lane) {
  const int minor = lane & 8, major = lane >> 1 & 8, row = lane & 7;
  const int line = IS_B ? major : minor, k = IS_B ? minor : major;
  ldmatrix<!K_FASTEST>(to.word, K_FASTEST ? tile.at(line + row, k) : tile.at(k + row, line));
}

FUNCTION u32 narrow_pair(f16, const float* pair) { return narrow_f16(pair[0], pair[1]); }
FUNCTION u32 narrow_pair(bf16, const float* pair) { return narrow_bf16(pair[0], pair[1]); }

template <class E>
FUNCTION void a_from_c(Fragment<E, false, 2>& a, const MatrixC<E>& c, int, int) {
  UNROLL for (int w = 0; w < 4; ++w) a.word[w] = narrow_pair(E(), c.of[w % 2] + w / 2 * 2);
}

// The instructions give member m the k that are m modulo 4. It has 2 m and 2 m + 1 instead, in both
// A and B, which makes the same sum and takes one load.
template <class E>
struct Unit<E, 8> {
  enum { IS_HARDWARE = 1, K = 8, RUN = 2, A_DEPTH = 2, B_DEPTH = 2, B_BY_COLUMN = 0 };
  typedef double Held;

  template <class C, class A, class B>
  static FUNCTION void multiply_add(C& c, const A& a, const B& b) {
#if __CUDA_ARCH__ >= 900
    const double both[] = {a.of[0][0], a.of[1][0], a.of[0][1], a.of[1][1]};
    UNROLL for (int j = 0; j < 2; ++j) mma_m16n8k8(c.of[0] + 2 * j, c.of[1] + 2 * j, both, b.of[j]);
#else
    UNROLL for (int d = 0; d < 2; ++d) {
      UNROLL for (int r = 0; r < 2; ++r) {
        UNROLL for (int j = 0; j < 2; ++j) mma_m8n8k4(c.of[r] + 2 * j, a.of[r][d], b.of[j][d]);
      }
    }
#endif
  }
};
