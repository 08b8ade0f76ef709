// Where a sum of a patch lies in the product, and the second path for one that overflowed.

struct Spot {
  int row, column, line, along;
  bool exists;
};

// The patch starts at `corner`, and has `rows` rows of its tile.
FUNCTION Spot spot_at(const Hopper& layout, Corner corner, int rows, int down, int right) {
  const Placing<ARRAYS>& placing = layout.placing;
  const int row = corner.row + down, column = corner.column + right;
  const int line = divide_narrow(row, placing.line), along = row - line * int(placing.line.size);
  return {
      row, column, line, along,
      bool(down < rows & line < placing.lines & along < placing.used & column < layout.columns)};
}

FUNCTION AlignedRun<ARRAYS> run_at(const Placing<ARRAYS>& placing, Offsets<ARRAYS> batch,
                                   Spot spot) {
  AlignedRun<ARRAYS> run;
  UNROLL for (int k = 2; k < ARRAYS; ++k)
    run.at.of[k] = batch.of[k] + i64(spot.along) * placing.of_place[k] + i64(spot.line) * placing.of_line[k] + i64(spot.column) * placing.of_column[k];
  return run;
}

FUNCTION acc careful_product(acc sum, const Hopper& layout, Arrays arrays, const Scalars& scalars, Offsets<ARRAYS> batch, Spot spot) {
  return kw_careful::element(sum, arrays, scalars, layout, batch.of[0], row_in(layout, spot.row), batch.of[1] + spot.column * layout.b_column_step);
}

// Keeps what the second path works out from `value` inside its branch, where it takes no registers
// from the fast one.
FUNCTION int unhoisted(int value) {
  asm volatile("" : "+r"(value));
  return value;
}
