// mma.sync, for f16, bf16 and f64. The tensor cores have no f32 but TF32, so that gets none.
enum { GROUPS = 8, MEMBERS = 4 };
FUNCTION int group_of(int lane) { return lane >> 2; }
FUNCTION int member_of(int lane) { return lane & 3; }
FUNCTION int lane_of(int group, int member) { return group * 4 + member; }

// A wide load from shared memory takes half as long if each lane reads what the lane one away does,
// or the lane two away. With bits 1 and 3 exchanged, that holds of both A and B.
FUNCTION int plain_seat(int lane) { return (lane & 21) | (lane >> 2 & 2) | (lane << 2 & 8); }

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

template <bool K_FASTEST, class E, bool IS_B>
FUNCTION Spot first_spot(const Fragment<E, IS_B, 2>&, int lane) {
  const int minor = lane & 8, major = lane >> 1 & 8, row = lane & 7;
  const int line = IS_B ? major : minor, k = IS_B ? minor : major;
  return K_FASTEST ? Spot{line + row, k} : Spot{k + row, line};
}

template <bool K_FASTEST, class E, bool IS_B, class Tile>
FUNCTION void load_fragment(Fragment<E, IS_B, 2>& to, Tile tile, int lane) {
  const Spot spot = first_spot<K_FASTEST>(to, lane);
  ldmatrix<!K_FASTEST>(to.word, tile.at(spot.line, spot.place));
}

template <class E, bool IS_B, class Tile>
FUNCTION void read_fragment(Fragment<E, IS_B, 2>& to, Tile tile, int lane) {
  UNROLL for (int w = 0; w < 4; ++w) {
    const int line = (IS_B ? w / 2 : w % 2) * 8, k = (IS_B ? w % 2 : w / 2) * 8;
    to.word[w] = *(const u32*)tile.at(line + group_of(lane), k + 2 * member_of(lane));
  }
}

FUNCTION u32 narrow_pair(f16, const float* pair) { return narrow_f16(pair[0], pair[1]); }
FUNCTION u32 narrow_pair(bf16, const float* pair) { return narrow_bf16(pair[0], pair[1]); }

template <class E>
FUNCTION void a_from_c(Fragment<E, false, 2>& a, const MatrixC<E>& c, int, int) {
  UNROLL for (int w = 0; w < 4; ++w)
    a.word[w] = narrow_pair(E(), c.of[w % 2] + w / 2 * 2);
}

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

// A member has one k of A, and pairs of columns of C.
template <class E>
FUNCTION void a_from_c(Fragment<E, false, 8>& a, const MatrixC<E>& c, int part, int lane) {
  const int holder = lane_of(group_of(lane), part % 2 * 2 + member_of(lane) / 2);
  UNROLL for (int r = 0; r < 2; ++r) {
    const double* pair = c.of[r] + part / 2 * 2;
    const double even = shuffle(pair[0], holder), odd = shuffle(pair[1], holder);
    a.of[r][0] = lane % 2 ? odd : even;
  }
}
