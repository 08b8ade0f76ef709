// Turns flat numbers into the indices of a body of kernel.j2, and those into offsets.

#ifndef CHECK_INDEX
#define CHECK_INDEX(array, term, index, size)  // only the simulator pays for this
#endif

struct Long3 {
  i64 x, y, z;
};

FUNCTION Long3 block_in_grid(PARAMETER KernelGrid& grid, i64 block) {
  const i64 x = fast_divmod(block, grid.x), y = fast_divmod(block, grid.y);
  const Long3 id = {x, y, block};
  return id;
}

FUNCTION Index3 thread_in_block(Index3 size, int index) {
  const u32 line = u32(index) / u32(size.x), plane = line / u32(size.y);
  const Index3 id = {index - int(line) * size.x, int(line) - int(plane) * size.y, int(plane)};
  return id;
}

FUNCTION i64 run_offset(PARAMETER KernelTerm& term, PARAMETER KernelFold* folds, i64 index) {
  i64 at = 0;
  NO_UNROLL for (int f = term.first_fold; f < term.first_fold + term.folds; ++f)
    at += fast_divmod(index, folds[f].extent) * folds[f].stride;
  return at + index * term.stride;
}
