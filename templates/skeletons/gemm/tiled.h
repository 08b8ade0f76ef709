// How the tiled kernels divide a product, for them and for their plan.
//
// A tile has two sides: M lines of one operand and N lines of the other, where a line is a row of a
// or a column of b. A block takes K of the depth at each step.

enum TileShapes {
  LARGE_TILE,
  SMALL_TILE,
  THIN_TILE,
  TILE_SIZES,
  LARGE_STREAM = TILE_SIZES,  // the rest are those of streamed/
  SMALL_STREAM,
  THIN_STREAM,
  TINY_STREAM,    // not for f64
  MEDIUM_STREAM,  // from here on, only for 16-bit dtypes
  LITTLE_STREAM,
  ALL_SHAPES,
};

struct Tiling {
  int m, n, k;
  int warps_m, warps_n, warps_k;
  int most_stages;  // steps that shared memory holds at once
  int resident;     // blocks that a processor's registers hold
  // Plain multiply-adds are fastest with k as shared memory's slow axis, however an operand lies.
  // If this is not 0, it always is, and lines have this many spare elements.
  int pad;
  bool is_one_band = false;  // all of its sums pass through shared memory at once
};

// Only NVIDIA's GPUs from sm_80 on have more than this, and size shared memory at the launch.
enum { MOST_FIXED_SHARED_BYTES = 64 << 10 };

// The smaller a tile, the more its warps share K, so that a small product still has many threads
// waiting for memory.
constexpr Tiling streamed_tiling(int shape, int bytes) {
  if (bytes == 8) {
    if (shape == THIN_STREAM) return {16, 64, 32, 1, 4, 1, 4, 3, 0, true};
    if (shape == SMALL_STREAM) return {64, 64, 16, 2, 2, 1, 6, 2, 0};
    return {128, 128, 16, 2, 4, 1, 3, 1, 0};
  }
  if (bytes == 4) {
    if (shape == TINY_STREAM) return {16, 16, 128, 1, 1, 8, 6, 3, 0, true};
    if (shape == THIN_STREAM) return {16, 32, 128, 1, 1, 4, 4, 3, 0, true};
    if (shape == SMALL_STREAM) return {64, 64, 16, 2, 2, 1, 2, 3, 4, true};
    return {128, 128, 8, 2, 2, 1, 2, 2, 4};
  }
  if (shape == TINY_STREAM) return {16, 16, 256, 1, 1, 8, 8, 2, 0, true};
  if (shape == LITTLE_STREAM) return {32, 32, 128, 1, 1, 8, 8, 2, 0, true};
  if (shape == THIN_STREAM) return {16, 64, 128, 1, 2, 4, 6, 2, 0, true};
  if (shape == SMALL_STREAM) return {64, 64, 64, 2, 2, 1, 6, 3, 0, true};
  if (shape == MEDIUM_STREAM) return {128, 64, 32, 2, 2, 1, 6, 3, 0};
  return {128, 128, 32, 2, 2, 1, 6, 2, 0};
}

// Whether its operands need not be whole, aligned vectors. The unpadded tiles of 128 rows have no
// registers to spare for that.
constexpr bool takes_any_vectors(Tiling tiling) { return tiling.pad > 0 || tiling.m < 128; }

// For elements of `bytes` bytes, on a GPU that has so much shared memory for a block: which
// tells NVIDIA's, AMD's and Apple's apart.
constexpr Tiling tiling_of(int size, int bytes, int shared_bytes, int warp) {
  const int vector = 16 / bytes;
  if (size >= TILE_SIZES) return streamed_tiling(size, bytes);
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

// Shared memory holds tables of where the lines and the depths are, and then the stages. At the end
// the sums pass through the stages' place, as much of M at a time as one warp has.
constexpr int table_bytes(Tiling tiling, bool is_linear) {
  const int loader = 32 * ((tiling.m > tiling.n ? tiling.m : tiling.n) + 2 * tiling.k);
  return 256 + 8 * (tiling.m + tiling.n + 4 * tiling.k) + (is_linear ? 0 : loader);
}

constexpr int stage_bytes(Tiling tiling, int bytes) {
  return (tiling.m + tiling.n + 2 * tiling.pad) * tiling.k * bytes;
}

constexpr int bands_of(Tiling tiling) { return tiling.is_one_band ? 1 : tiling.warps_m; }

constexpr int band_elements(Tiling tiling) {
  return (tiling.m / bands_of(tiling) + 4) * (tiling.n + 8);
}

constexpr int working_bytes(Tiling tiling, int bytes, int stages) {
  const int operands = stages * stage_bytes(tiling, bytes);
  const int sums = band_elements(tiling) * tiling.warps_k * (bytes == 8 ? 8 : 4);
  return operands > sums ? operands : sums;
}

constexpr int shared_bytes_of(Tiling tiling, int bytes, bool is_linear, int stages) {
  return table_bytes(tiling, is_linear) + working_bytes(tiling, bytes, stages);
}

// What a block's number says: its tile's first lines, its batch, and its part of the depth.
enum { FIRST_M, FIRST_N, BATCH, SPLIT, TASK_NUMBERS };

enum { SPLITS_THREADS = 128 };

template <int ARRAYS, class Operands>
struct TiledProduct {
  i64 first_block;
  Product<ARRAYS, Operands> product;
  i32 swapped;  // side M is b's; only for a thin tile
  i32 stages;
  i32 splits;  // of the depth. If there are several, each leaves its sums in the workspace
  i32 steps;   // of each split but the last
  Walk<TASK_NUMBERS> tasks;
  Extent line, batch;  // the workspace's elements along the epilogue's grain, and in a batch
};
