// mma.sync for the 16-bit type KW_HALF.

// Each word is a lane's two elements of one 8 x 8 quarter. In A the first two words are the first 8
// k, and in B the first 8 columns, since mma.sync takes those in adjacent registers.
template <bool IS_B>
struct Fragment<KW_HALF, IS_B, 2> {
  u32 word[4];
};

template <>
struct Unit<KW_HALF, 2> {
  enum { IS_HARDWARE = 1, K = 16, RUN = 2 };

  template <class C, class A, class B>
  static FUNCTION void multiply_add(C& c, const A& a, const B& b) {
    UNROLL for (int j = 0; j < 4; j += 2)
      mma_m16n8k16(KW_HALF(), c.of[0] + j, c.of[1] + j, a.word, b.word + j);
  }
};

template <bool K_FASTEST, bool IS_B>
FUNCTION Spot first_spot(const Fragment<KW_HALF, IS_B, 2>&, int lane) {
  const int minor = lane & 8, major = lane >> 1 & 8, row = lane & 7;
  const int line = IS_B ? major : minor, k = IS_B ? minor : major;
  return K_FASTEST ? Spot{line + row, k} : Spot{k + row, line};
}

template <bool K_FASTEST, bool IS_B, class Tile>
FUNCTION void load_fragment(Fragment<KW_HALF, IS_B, 2>& to, Tile tile, int lane) {
  const Spot spot = first_spot<K_FASTEST>(to, lane);
  ldmatrix<!K_FASTEST>(to.word, tile.at(spot.line, spot.place));
}

template <bool IS_B, class Tile>
FUNCTION void read_fragment(Fragment<KW_HALF, IS_B, 2>& to, Tile tile, int lane) {
  UNROLL for (int w = 0; w < 4; ++w) {
    const int line = (IS_B ? w / 2 : w % 2) * 8, k = (IS_B ? w % 2 : w / 2) * 8;
    to.word[w] = *(const u32*)tile.at(line + group_of(lane), k + 2 * member_of(lane));
  }
}

FUNCTION void a_from_c(Fragment<KW_HALF, false, 2>& a, const MatrixC<KW_HALF>& c, int, int) {
  UNROLL for (int w = 0; w < 4; ++w)
    a.word[w] = narrow_pair(KW_HALF(), c.of[w % 2] + w / 2 * 2);
}
