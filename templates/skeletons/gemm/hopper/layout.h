// A stage holds 64 k of a and then of b. Of pairs, b's columns are one half's and then the other's.
enum {
  BOX = 64,
  HOPPER_THREADS = 384,
  RING_BYTES = 192 << 10,
  MOST_STAGES = 12,
  PATCH_BYTES = BOX * BOX * 4,  // a warpgroup's staging for the epilogue
  HOPPER_SHARED_BYTES = 2 * PATCH_BYTES + RING_BYTES + 1536,  // with alignment and the mbarriers
};

enum { A_MAP, B_MAP, RESULT_MAP };

// A tile may use only its first columns: `least`, or more in steps.
struct Widths {
  int least, step;
};

// If a tile fits in one warpgroup's registers, the two ping-pong between tiles. Otherwise each has
// half of its rows, and they read less, which counts because power limits the clock. The blocks of
// a cluster lie one below the other, and each fetches half of b for both.
template <int ROWS_, int LEAST, int COLUMNS_, int CLUSTER_>
struct TileShape {
  enum {
    ROWS = ROWS_,
    COLUMNS = COLUMNS_,
    CLUSTER = CLUSTER_,
    GROUPS = ROWS * COLUMNS > 128 * 128 ? 2 : 1,
  };

  // Each width takes a loop, so the rarer major orders have fewer.
  static constexpr Widths widths(bool a_mn_major, bool b_mn_major, int products) {
    if (products > 1 || a_mn_major) return {COLUMNS, 16};
    return b_mn_major ? Widths{(LEAST + 63) / 64 * 64, 64} : Widths{LEAST, 16};
  }
};

typedef TileShape<128, 192, 256, 2> PairedTile;
typedef TileShape<128, 64, 256, 1> WideTile;
typedef TileShape<128, 16, 128, 1> SquareTile;
typedef TileShape<64, 32, 128, 1> SmallTile;
typedef TileShape<256, 64, 64, 1> NarrowTile;

// Where a tile's sums go: to the workspace, to patches.h, or to boxes.h. There the inputs may vary
// only from column to column, or there may be none.
enum { PARTIALS, PATCHES, BOXES, BOXES_BY_COLUMN, BOXES_ALONE };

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
  // The map of an operand that all of a block's tiles share, or -1. The stages are then a multiple
  // of the steps, so each keeps its part of that operand.
  i32 kept;
  i32 split_steps;              // stages for each tile, which has one split of K
  i32 tile_rows, tile_columns;  // from one tile to the next
  i32 columns;
  i32 epilogue, result_vector;
  i32 pitch;    // of the workspace's rows
  i32 swapped;  // the tiles' rows are the product's columns, and their a is its b
  kw::MajorOrder a_order, b_order, order;
  u32 repeats;  // a bit for each input of the epilogue that is broadcast along its fastest axis
  Placing<ARRAYS> placing;
  Extent batches[2];
  u32 is_batched;                     // a bit for each of those axes of a, and then of b
  Extent chunks;                      // of a convolution's channels, 64 in each
  i32 shift_steps[3], shift_ends[3];  // of its taps, along each axis
  Offsets<ARRAYS> batch_steps[2];
  i64 size_k, a_row_step, b_column_step;  // for the second path, which reads the factors as given
};
