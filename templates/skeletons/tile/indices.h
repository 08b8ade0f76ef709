// Which tile a block takes, and where the rows of a term such as `...` are.

// Blocks go down a band of 16 along x before they move along y, so that those which run together
// share their operands in the cache. This gives the first block of a cluster.
FUNCTION Long3 tile_at(PARAMETER TileGrid& grid, u32 index, u32 cluster) {
  if (grid.size[1] == 1 && grid.size[2] == 1) return {index * cluster, 0, 0};
  const u32 band = 16 / cluster, down = (grid.size[0] + cluster - 1) / cluster;
  const u32 across = grid.size[1], z = index / (down * across);
  index -= z * down * across;
  const u32 top = index / across / band * band, height = min(band, down - top);
  index -= top * across;
  const Long3 id = {(top + index % height) * cluster, index / height, z};
  return id;
}

// As EvenRows, for a run of axes that may not coalesce.
struct FoldedRows {
  PARAMETER KernelTerm* term;
  PARAMETER KernelFold* folds;

  FUNCTION i64 offset(i64 row) const { return run_offset(*term, folds, row); }
  FUNCTION bool start_at_multiples_of(int n) const { return !term->folds && term->stride % n == 0; }
};
