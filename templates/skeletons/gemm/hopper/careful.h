// The second path, for a warpgroup with a doubtful sum: its elements leave one at a time.

FUNCTION bool has_doubts(const Group& group, const Accumulators& total, const Hopper& layout,
                         const Scalars& scalars) {
  if (!kw_careful::MAY_LEAVE_RANGE) return false;
  kw_careful::Doubts doubts = {};
  enum { COLUMNS = IS_TRANSPOSED ? BM : BN, SLABS = BM * BN / THREADS / (COLUMNS / 2) };
  UNROLL for (int column = 0; column < COLUMNS; column += 16) {
    if (!IS_TRANSPOSED && kw_PRODUCTS == 1 && column >= layout.tile_columns) break;
    UNROLL for (int i = 0; i < SLABS * 8; i += 2) {
      const acc* pair = total.of + i / 8 * (COLUMNS / 2) + column / 2 + i % 8;
      doubts.add(i / 2, pair[0], pair[1]);
    }
  }
  // The second vote tells the compiler that a warp's threads agree.
  return warp_any(any_at_named_barrier(1 + group.warpgroup, WARPGROUP,
                                       doubts.any() || kw_careful::may_underflow(scalars)));
}

// A convolution's `operands` count rows as its tiles do.
template <class Layout>
FUNCTION kw_RowOffset row_in(const Layout& layout, int row) {
  if constexpr (IS_LINEAR)
    return {row * layout.a_row_step};
  else
    return kw_row_offset(layout, row);
}

FUNCTION void finish_carefully(const Group& group, const Accumulators& total, const Hopper& layout,
                               Arrays arrays, const Scalars& scalars, Corner corner) {
  // Without the asm, what follows from `thread` is hoisted, and takes the fast path's registers.
  int thread = threadIdx.x % WARPGROUP;
  asm volatile("" : "+r"(thread));
  const Offsets<ARRAYS> batch = batch_offsets(layout, corner);
  wait_for_stores<0>();  // they read the patch's memory
  NO_UNROLL for (int index = 0; index < Patches::COUNT; ++index) {
    const int down = Patches::row(group, index);
    const Corner part = {{}, corner.row + down, corner.column + Patches::column(index), corner.end};
    write_patch(group, total, index, IS_TRANSPOSED, thread);
    NO_UNROLL for (int i = thread; i < BOX * BOX; i += WARPGROUP) {
      const Spot spot = spot_at(layout, part, layout.tile_rows - down, i / BOX, i % BOX);
      if (!spot.exists) continue;
      const int row = layout.swapped ? spot.column : spot.row;
      const i64 b = batch.of[1] + (layout.swapped ? spot.row : spot.column) * layout.b_column_step;
      Values<acc, kw_PRODUCTS> products = read_patch<1>(patch_of(group), i / BOX, i % BOX, false);
      UNROLL for (int which = 0; which < kw_PRODUCTS; ++which)
        products.of[which] =
            kw_careful::element(products.of[which], arrays, scalars, layout, batch.of[0],
                                row_in(layout, row), b + which * layout.operands.pair_step);
      finish(products, arrays, scalars, run_at(layout.placing, batch, spot));
    }
  }
  named_barrier(1 + group.warpgroup, WARPGROUP);  // a warp's next boxes lie in the patch
}
