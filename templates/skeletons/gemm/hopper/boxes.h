// The quick epilogue, for one result of type T whose other inputs go by column. It runs on the
// accumulators where they lie, and TMA stores 64 columns while the next are made.

// What goes with a thread's entries of the 64 columns from `first_column`.
FUNCTION Inputs<32> column_inputs(const Hopper& layout, Arrays arrays, const Scalars& scalars,
                                  Offsets<ARRAYS> batch, int first_column) {
  Inputs<2> pairs[BOX / 8] = {};
  UNROLL for (int i = 0; i < BOX / 8; ++i) {
    const int column = min(first_column + 8 * i + int(threadIdx.x % 4 * 2), layout.columns - 2);
    load(pairs[i], arrays, scalars, kw::aligned_access(batch + column), EPILOGUE_ARRAYS);
  }
  Inputs<32> in = {};
  UNROLL for (int i = 0; i < 32; ++i)
    copy_input(in, i, pairs[i / 4], i % 2);
  return in;
}

FUNCTION void store_tile(Group& group, const Accumulators& total, const Hopper& layout,
                         Arrays arrays, const Scalars& scalars, Corner corner) {
  typedef Parts<BOX> Boxes;
  NO_UNROLL for (int index = 0; index < Boxes::COUNT; ++index) {
    const int row = corner.row + index / Boxes::ACROSS * SLAB;
    const int column = corner.column + Boxes::column(index);
    Inputs<32> in = column_inputs(layout, arrays, scalars, batch_offsets(layout, corner), column);
    Values<acc, 32 * kw_PRODUCTS> products;
    Boxes::visit(total, index, [&](const auto& part) { products = part; });
    products = kw_careful::times(products, kw_careful::scale_of(scalars));
    const auto results = only_result(finished(products, in, scalars));
    Tile<acc, SLAB, BOX> box;
    UNROLL for (int i = 0; i < 32; ++i)
      box.of[i] = results.of[i];
    store_async(group, mapped(RESULT_MAP, row, column, corner.batch[0], corner.batch[1]), box);
  }
}
