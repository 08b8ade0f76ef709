// A stage holds 64 k of a and then of b. Of pairs, b's columns are one half's and then the other's.
enum {
  BOX = 64,
  HOPPER_THREADS = 384,
  RING_BYTES = 192 << 10,
  MOST_STAGES = 8,
  PATCH_BYTES = BOX * BOX * 4,  // a warpgroup's staging for the epilogue
  HOPPER_SHARED_BYTES = 2 * PATCH_BYTES + RING_BYTES + 1536,  // with alignment and the mbarriers
  STAGING_THREADS = 256,
};

enum { A_MAP, B_MAP, RESULT_MAP };

// If a tile fits in one warpgroup's registers, the two ping-pong between tiles. Otherwise each has
// half of its rows, and they read less, which counts because power limits the clock. The blocks of
// a cluster lie one below the other, and each fetches half of b for both.
template <int ROWS_, int COLUMNS_, int CLUSTER_>
struct TileShape {
  enum {
    ROWS = ROWS_,
    COLUMNS = COLUMNS_,
    CLUSTER = CLUSTER_,
    GROUPS = ROWS * COLUMNS > 128 * 128 ? 2 : 1,
  };
};

typedef TileShape<128, 256, 2> WideTile;
typedef TileShape<128, 128, 2> SquareTile;
typedef TileShape<64, 128, 1> SmallTile;
typedef TileShape<256, 64, 1> NarrowTile;

// A convolution's neighbouring taps can share one copy of x: each multiplies the same rows of a
// stage from `shift` rows further on. Rows then count the places of x's padded lines, and those at
// which no window starts are dropped, as are a tile's last few.
struct Sharing {
  i32 taps, shift;
};

// Where the epilogue's arrays have an element. A row is a place in a line.
template <int ARRAYS>
struct Placing {
  Extent line;
  i32 used;  // the places of a line that are rows of the result
  i32 lines;
  i32 of_place[ARRAYS], of_line[ARRAYS], of_column[ARRAYS];
};

template <int ARRAYS, class Operands>
struct HopperProduct {
  HopperLaunch<3> launch;
  Operands operands;
  Sharing sharing;
  i32 stages, stage_bytes;
  i32 steps;      // stages for each tile
  i32 tile_rows;  // from one tile to the next
  i32 columns;
  kw::MajorOrder a_order, b_order, order;
  u32 repeats;  // a bit for each input of the epilogue that is broadcast along its grain
  Placing<ARRAYS> placing;
  Extent inner_batches;  // there are two axes of batches
  Offsets<ARRAYS> batch_steps[2];
  i64 size_k, a_row_step, b_column_step;  // for the second path, which reads the factors as given
};

// Copies a factor to where the copy engine can read it. Array 0 is the factor, and 1 its copy.
template <class Operands>
struct Staging {
  i64 first_block;
  Walk<2> lines;
  i64 width, step;  // of a line, which is contiguous in the copy
  Extent patches;   // of 64 along a line
  i32 factor;
  // Across, if the factor's elements are nearest from line to line. A CHANGED one has its order in
  // the product.
  kw::MajorOrder order;
  Operands operands;
};
