// wgmma is quickest with its N long, so a narrow tile is computed transposed.
enum : bool {
  IS_TRANSPOSED = BN == int(BOX),
  STORES_BOXES = HAS_ONE_RESULT && !IS_TRANSPOSED,
};
typedef Tile<acc, IS_TRANSPOSED ? BN : BM, IS_TRANSPOSED ? BM : BN> Accumulators;

// The epilogues loop over a warpgroup's results in parts of 64 rows and WIDTH columns.
template <int WIDTH>
struct Parts {
  enum { ACROSS = BN / kw_PRODUCTS / WIDTH, COUNT = BM / SLAB * ACROSS, ENTRIES = WIDTH / 2 };

  static FUNCTION int row(const Group& group, int index) {
    return index / ACROSS * SLAB + (WARPS > 4 ? group.warpgroup * 64 : 0);
  }
  static FUNCTION int column(int index) { return index % ACROSS * WIDTH; }

  // Gives `work` a thread's entries of a part: of pairs, the first products and then the second.
  // They are registers, so each index is a case of its own.
  template <int PART = 0, class Work>
  static FUNCTION void visit(const Accumulators& total, int index, Work work) {
    if (index == PART || PART + 1 == COUNT) {
      const acc* first = total.of + PART / ACROSS * BN / 2 + PART % ACROSS * ENTRIES;
      Values<acc, ENTRIES * kw_PRODUCTS> part;
      UNROLL for (int i = 0; i < ENTRIES * kw_PRODUCTS; ++i)
        part.of[i] = first[i % ENTRIES + i / ENTRIES * BN / 4];
      work(part);
    } else if constexpr (PART + 1 < COUNT) {
      visit<PART + 1>(total, index, work);
    }
  }
};

FUNCTION Offsets<ARRAYS> batch_offsets(const Hopper& layout, Corner corner) {
  return advance(advance({}, layout.batch_steps[0], corner.batch[0]), layout.batch_steps[1],
                 corner.batch[1]);
}
