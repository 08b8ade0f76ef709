enum {
  ROWS_THREADS = 512,
  ROWS_BLOCK = 128,  // threads in a block whose groups are a warp or less
  ROWS_VECTORS = 4,  // of a row that a thread has in registers at a time
  ROWS_SINGLES = 8,  // the same, for single elements
  ROWS_SKEW = 8,     // vectors in a cache line
  TILE_THREADS = 256,
  TILE_OCCUPANCY = 3,      // blocks on an SM, as the kernels ration their registers
  TILE_LINES = 4,          // the most lines of which a thread loads one element each, as a vector
  ROWS_CPU_BYTES = 32768,  // of a row that a CPU task converts once for all passes
  ROWS_CPU_SCAN = 1024,    // the same in elements, if the body has a scan
  SUMS_COLUMNS = 32,       // of a block that adds up column sums
  SUMS_PARTS = 256,        // that it adds in one launch
  SUMS_CPU_COLUMNS = 1024,
  TRANSPOSED_SIDE = 64,
  EVERY_PASS = -1,
};

// For the kernels whose rows have one axis: held.j2 and long.j2.
template <int ARRAYS>
struct RowsLayout {
  i64 first_block, blocks;
  i64 width;
  Offsets<ARRAYS> step;  // from column to column
  i32 group_size;        // threads for each row
  i32 group_shift;       // its log2, rounded up: above a warp, the group is the whole block
  i32 block_rows;        // rows for each block at a time
  i32 staged;            // a thread has a row, and stores go through shared memory
  // A row that is split over blocks takes a launch for each pass, and one for the results.
  i32 pass;
  i32 common_splits, rare_splits;  // of the passes that every row makes, and of the others
  i32 split_vectors;
  i32 held_vectors;  // of a long row, in shared memory
  i32 rows_ahead;    // how much later the row is that a block prefetches, or 0
  Extent splits;     // of this launch
  i64 sums_at;       // where the column sums' partials start in the workspace
  Walk<ARRAYS> rows;
};

// Array 0 is the first input, and 1 a copy of it whose rows are contiguous.
struct RowsTranspose {
  i64 first_block;
  i64 rows, width, row_step, column_step;
  Extent tiles[2];  // down the rows, and along them
  Walk<2> planes;
};

// The axes of a row besides the one that threads step along.
template <int ARRAYS, bool SEVERAL>
struct OtherAxes {
  Extent count;
  Walk<ARRAYS> walk;
};

template <int ARRAYS>
struct OtherAxes<ARRAYS, false> {
  Extent count;
};

// For the kernels that take any layout: tiles.j2 and cpu.j2.
//
// A row is `members` neighbouring lines; that is one, unless a group of channels lies across the
// fastest axis. A line is cut into strips, each of which is some steps along one axis. A block
// takes a tile of lines and a split of their strips, with a team of threads for each line.
template <int ARRAYS, bool SEVERAL>
struct TilesLayout {
  i64 first_block, blocks;
  i64 width;
  // A launch makes EVERY_PASS, or one of them. In that case it leaves partial states, which the
  // next launch `merges` into one for each row.
  i32 pass, merges;
  i64 rows;
  i64 parts;  // of each row's state
  i64 sums_at;
  Extent tiles, splits;
  Extent abreast;  // a tile's teams; on the CPU, its lines
  Extent members;
  i32 team_shift;
  i32 across;   // neighbouring threads have neighbouring lines, and not neighbouring strips
  u32 repeats;  // a bit for each input that neighbouring lines share
  i64 strips, split_strips;
  i32 steps;          // the most in a strip
  i32 spacing_shift;  // 2^this strips are interleaved, so that a team's accesses coalesce
  i32 by_column;      // neighbouring strips lie along the stepped axis, and not the others
  i64 axis_size;
  Extent axis_strips;    // sets of interleaved ones
  Offsets<ARRAYS> step;  // along that axis
  Walk<ARRAYS> lines;
  OtherAxes<ARRAYS, SEVERAL> others;
};

// A launch that adds up to SUMS_PARTS partials of each column sum, `gap` apart, into the first of
// them. The last launch writes the results.
template <int ARRAYS>
struct SumsLayout {
  i64 first_block;
  i64 sums_at, parts, gap;
  Extent tiles;
  Walk<ARRAYS> columns;
};
