// How the tiled kernels divide a product, for them and for their plan.
//
// A tile has two sides: M lines of one operand and N lines of the other, where a line is a row of a
// or a column of b. A block takes K of the depth at each step.

enum TileSize { LARGE_TILE, SMALL_TILE, THIN_TILE, TILE_SIZES };

struct Tiling {
  int m, n, k;
  int warps_m, warps_n, warps_k;
  int most_stages;  // steps that shared memory holds at once
  int resident;     // blocks that a processor's registers hold
  // Plain multiply-adds are fastest with k as shared memory's slow axis, however an operand lies.
  // If this is not 0, it always is, and lines have this many spare elements.
  int pad;
};

// Only NVIDIA's GPUs from sm_80 on have more than this, and size shared memory at the launch.
enum { MOST_FIXED_SHARED_BYTES = 64 << 10 };

// For elements of `bytes` bytes, on a GPU that has so much shared memory for a block: which
// tells NVIDIA's, AMD's and Apple's apart.
constexpr Tiling tiling_of(int size, int bytes, int shared_bytes, int warp) {
  const int vector = 16 / bytes;
  if (shared_bytes > MOST_FIXED_SHARED_BYTES) {
    if (size == THIN_TILE && bytes == 4) return {16, 32, 128, 1, 1, 4, 4, 3, 0};
    if (size == THIN_TILE) return {16, 64, 16 * vector, 1, 4, 1, 8, 3, 0};
    if (size == SMALL_TILE && bytes == 4) return {64, 64, 16, 2, 2, 1, 2, 3, 4};
    if (size == SMALL_TILE) return {64, 64, 8 * vector, 2, 2, 1, 6, bytes == 2 ? 3 : 2, 0};
    if (bytes == 4) return {128, 128, 8, 2, 2, 1, 2, 2, 4};
    return {128, 128, 8 * vector, 2, bytes == 2 ? 2 : 4, 1, 3, bytes == 2 ? 2 : 1, 0};
  }
  if (warp == 1)
    return {16, size == THIN_TILE ? 16 : 32, 2 * vector, 1, size == THIN_TILE ? 1 : 2, 1, 2, 2, 0};
  if (size == THIN_TILE) return {16, 64, 8 * vector, 1, 4, 1, 2, 2, 0};
  const int pad = shared_bytes == MOST_FIXED_SHARED_BYTES && warp == 32 && bytes > 2 ? vector : 0;
  if (shared_bytes < MOST_FIXED_SHARED_BYTES || bytes == 8)
    return {64, 64, 4 * vector, 2, 2, 1, 2, 2, pad};
  return {128, 128, 4 * vector, 2, 128 / warp, 1, 2, 2, pad};
}

// Whether a kernel that can stream its operands also has tables for those that it cannot. The large
// one has no registers for them, and wide types so seldom need them that one kernel is enough.
constexpr bool keeps_tables(int size, int bytes) {
  return size == SMALL_TILE || (size == THIN_TILE && bytes == 2);
}

// Shared memory holds tables of where the lines and the depths are, and then the stages. At the end
// the sums pass through the stages' place, as much of M at a time as one warp has.
constexpr int table_bytes(Tiling tiling, bool is_linear) {
  const int loader = 32 * ((tiling.m > tiling.n ? tiling.m : tiling.n) + 2 * tiling.k);
  return 256 + 8 * (tiling.m + tiling.n + 4 * tiling.k) + (is_linear ? 0 : loader);
}

constexpr int stage_bytes(Tiling tiling, int bytes) {
  return (tiling.m + tiling.n + 2 * tiling.pad) * tiling.k * bytes;
}

constexpr int band_elements(Tiling tiling) {
  return (tiling.m / tiling.warps_m + 4) * (tiling.n + 8);
}

constexpr int shared_bytes_of(Tiling tiling, int bytes, bool is_linear, int stages) {
  const int operands = stages * stage_bytes(tiling, bytes);
  const int sums = band_elements(tiling) * tiling.warps_k * (bytes == 8 ? 8 : 4);
  return table_bytes(tiling, is_linear) + (operands > sums ? operands : sums);
}

// What a block's number says: its tile's first lines, its batch, and its part of the depth.
enum { FIRST_M, FIRST_N, BATCH, SPLIT, TASK_NUMBERS };

enum { SPLITS_THREADS = 128 };

template <int ARRAYS, class Operands>
struct TiledProduct {
  i64 first_block;
  Product<ARRAYS, Operands> product;
  i32 swapped;  // side M is b's; only for a thin tile
  i32 streams;  // tiled/streams.h can load both operands
  i32 stages;
  i32 splits;  // of the depth. If there are several, each leaves its sums in the workspace
  i32 steps;   // of each split but the last
  Walk<TASK_NUMBERS> tasks;
  Extent line, batch;  // the workspace's elements along the epilogue's grain, and in a batch
};
