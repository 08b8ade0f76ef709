// A block has one warpgroup that starts copies and two that multiply, and takes tile after tile.
// A stage of its ring holds 64 of depth, as boxes of 64 x 64: first a's, then b's.
enum {
  BOX = 64,
  BOX_BYTES = BOX * BOX * 2,
  HOPPER_THREADS = 384,
  PATCH_BYTES = BOX * BOX * 4,  // each warpgroup's sums pass through so much on their way out
  BAND = 8,                     // tiles go down a band of so many before across, to share the L2
  STAGING_THREADS = 256,
};

// A warpgroup holds 128 sums a thread. If that is a whole tile, the two take turns, so that one's
// epilogue is hidden behind the other's products. The blocks of a cluster lie one below the other,
// and each fetches half of b for both.
template <int ROWS_, int COLUMNS_, int CLUSTER_>
struct TileShape {
  enum {
    ROWS = ROWS_,
    COLUMNS = COLUMNS_,
    CLUSTER = CLUSTER_,
    TAKES_TURNS = ROWS * COLUMNS == 128 * 128,
    STAGE_BYTES = (ROWS + COLUMNS) / BOX * BOX_BYTES,
    STAGES = (192 << 10) / STAGE_BYTES,
    SHARED_BYTES = STAGES * STAGE_BYTES + 2 * PATCH_BYTES + 128,
  };
};

typedef TileShape<128, 256, 2> WideTile;
typedef TileShape<128, 128, 1> SquareTile;
typedef TileShape<256, 64, 1> NarrowTile;

template <int ARRAYS, class Factors>
struct HopperProduct {
  TensorMap a, b;
  Product<ARRAYS, Factors> product;
  i32 steps;                // stages for each tile
  i32 down, across, count;  // clusters' tiles: in a batch along each side, and in all
  u32 moves[2];             // for each factor, a bit for each batch axis that it is not broadcast along
};

// Copies a factor to where the copy engine can read it. Array 0 is the factor, and 1 its copy.
struct Staging {
  i64 first_block;
  Walk<2> lines;
  i64 width, step;  // of a line, which is contiguous in the copy
  Extent patches;   // of 64 along a line
  i32 factor;
  i32 transposes;  // the factor is contiguous from line to line
};
