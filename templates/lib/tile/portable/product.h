// A Tile's product, of which each warp takes its own part.

template <bool IS_B, class S>
FUNCTION auto reader_of(S tile, LOCAL Group& group) {
  typedef PanelReader<Fragment<T, IS_B, sizeof(T)>, typename S::Stored::Whole,
                      S::IS_TRANSPOSED == IS_B, IS_B ? 16 * WARPS_N : SLAB>
      Reader;
  const int line = (IS_B ? group.warp % WARPS_N : group.warp / WARPS_N) * 16;
  return Reader{{tile.memory, Reader::own_offset(group.lane, line, 0), 0}};
}

template <bool IS_B, int R, int K>
FUNCTION Operand<R, K> reader_of(Operand<R, K> operand, LOCAL Group&) {
  return operand;
}

template <bool ADDS, int R, int C, class A, class B>
FUNCTION void start_product(LOCAL Group& group, LOCAL Tile<acc, R, C>& c, LOCAL const A& a, B b) {
  enum { SLABS = R / SLAB, ROWS = MatrixUnit::ROWS, COLUMNS = MatrixUnit::COLUMNS };
  // ptxas moves a matrix unit's reads ahead by itself.
  enum { N = C / 16 / WARPS_N, AHEAD = IS_NVIDIA && !MatrixUnit::IS_HARDWARE ? 2 : 0 };
  WarpProduct<UnitElement, SLABS, N, B::ROWS, AHEAD> product = {};
  UNROLL for (int f = 0; f < (ADDS ? SLABS * N : 0); ++f)
    product.sums[f % SLABS][f / SLABS] = fragment_of<UnitElement>(c, f % SLABS, f / SLABS, 0);
  NoLoads none;
  add_step<true>(product, reader_of<false>(a, group), reader_of<true>(b, group), none);
  UNROLL for (auto j = first_column(group, c); j.slot < j.SLOTS; ++j.slot) {
    UNROLL for (auto i = first_row(group, c); i.slot < i.SLOTS; ++i.slot)
      c(i, j) = product.sums[i.slot / ROWS][j.slot / COLUMNS].of[i.slot % ROWS][j.slot % COLUMNS];
  }
}
