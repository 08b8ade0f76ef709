// Which thread of a GPU's block has which entries of a Tile. The rows are cut into slabs, of which
// each warp has 16 whole rows, laid out as the matrix unit's accumulators. So a row's reduction
// stays in one warp, and a product's result can be the next one's first operand. A body that
// needs neither may have WARPS_N warps side by side, which take 16 columns each in turn.

typedef Matrix<UnitElement> MatrixUnit;

enum {
  THREADS = WARPS * WARP,
  SLAB = WARPS / WARPS_N * 16,
  ROW_THREADS = WARPS / WARPS_N * GROUPS,
  COLUMN_THREADS = WARPS_N * MEMBERS,
  TILE_ALIGNMENT = sizeof(acc),
  MOST_TILE_BYTES = WARPS * (WARP < 32 ? 32 : WARP) * 4 * 192,
};

FUNCTION int row_origin(int warp, int lane) {
  return warp / WARPS_N * 16 + MatrixUnit::row(lane, 0);
}
FUNCTION int column_origin(int lane) { return MatrixUnit::column(lane, 0); }
FUNCTION int column_of(int slot) {
  return slot / MatrixUnit::COLUMNS * 16 * WARPS_N +
         MatrixUnit::column(0, slot % MatrixUnit::COLUMNS);
}

FUNCTION int row_of(int slot) {
  return slot / MatrixUnit::ROWS * SLAB + MatrixUnit::row(0, slot % MatrixUnit::ROWS);
}

// Within a slab, this is the order of wgmma's registers.
FUNCTION int entry_index(int i, int j, int, int columns) {
  enum { ROWS = MatrixUnit::ROWS, RUN = MatrixUnit::RUN };
  return i / ROWS * ROWS * (columns / COLUMN_THREADS) + (j / RUN * ROWS + i % ROWS) * RUN + j % RUN;
}
