// Which tile a block takes, and where the rows of a term such as `...` are.

// Blocks go down a band of 16 along x before they move along y, so that those which run together
// share their operands in the cache. This gives the first block of a cluster.
FUNCTION Long3 tile_at(PARAMETER TileGrid& grid, u32 index, u32 cluster) {
  u32 band = fast_divmod(index, grid.plane), across = fast_divmod(band, grid.band);
  const u32 down = fast_divmod(across, grid.heights[band == grid.last_band]);
  const Long3 id = {(band * u32(grid.heights[0].size) + down) * cluster, across, index};
  return id;
}

// As EvenRows, for a run of axes that may not coalesce.
struct FoldedRows {
  PARAMETER KernelTerm* term;
  PARAMETER KernelFold* folds;

  FUNCTION i64 offset(i64 row) const { return run_offset(*term, folds, row); }
  FUNCTION bool start_at_multiples_of(int n) const { return !term->folds && term->stride % n == 0; }
};
