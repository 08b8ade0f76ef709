// What attention's plan tells its kernels.

enum { MAX_WIDTH = 512, MERGE_THREADS = 128, MERGE_RUN = 8 };

// In elements; 0 along an axis of size 1. A mask's tokens are queries, and its columns keys.
struct Strides {
  i64 batch, head, token, column;
};

// A tile is some queries of one head by a slice of v's columns, and a step is some of its keys.
// The first `whole` tiles are each done at one go. The steps of the rest are laid end to end,
// `pitch` to a tile, and cut into shares. What share s has of tile `whole + t` is a piece, whose
// sums go to slot s + t of the workspace, for the finish kernel.
struct Schedule {
  i32 rows, columns;  // of a tile
  Extent slot_rows;
  i32 slot_parts;  // a piece may leave several sums, each over some of its keys
  i32 team_shift;  // 2 to this power of lanes merge each run of a row
  Extent step;     // its keys
  Extent slices, row_tiles;
  Extent section;  // heads that go together, their longest tiles first
  i64 tiles, whole;
  Extent pitch, share;
  i64 merging_threads;  // of the finish kernel: whole blocks
  i32 scan_shift;       // of its other threads, one in 2 to this power has a row
};

// A row of a slot is its sums, not yet divided; then the score that its weights are relative to,
// and their total; then padding to a whole vector.
enum { SLOT_EXTRA = 4 };

enum { Q_VECTORS = 1, K_VECTORS = 2, V_VECTORS = 4, RESULT_VECTORS = 8 };

// Which rows a fast kernel marks for the second path, by making their total NaN: those whose sums
// are not finite, as a hidden NaN or an overflow leaves them; those with no weight, since a score
// may have overflowed to -inf; or all.
enum { DOUBTS_SUMS = 1, DOUBTS_NO_WEIGHT = 2, DOUBTS_ALL = 4 };

struct AttentionLayout {
  i64 first_block;
  i64 all_heads, queries, keys;
  Extent heads, group;  // of a batch entry, and of a key head
  i32 width, value_width;
  i32 masked, scaled;  // the call gave a mask, and a scale
  u32 doubts;
  i32 flags_marks;  // the workspace's second word says whether the fast kernel marked any row
  u32 vectors;      // the arrays whose tokens are whole, aligned vectors of 16 bytes
  Strides q, k, v, mask, result;
  Schedule schedule;
};

// The CPU's tiles have a query in each lane of 128 bytes, or up to CPU_FEW_ROWS of them in turn.
enum { CPU_TILE_BYTES = 128, CPU_FEW_ROWS = 4, CPU_KEYS = 32 };

// The portable kernels' tiles, by T's bytes. Four warps multiply, each with 16 or 32 queries. If
// there are no more than GPU_FEW_ROWS, each has them all, and 16 of a step's keys.
enum { GPU_WARPS = 4, GPU_FEW_ROWS = 16, GPU_FEW_KEYS = 16 * GPU_WARPS };
#define KW_GPU_ROWS(bytes, copies_async) ((copies_async) && (bytes) < 8 ? 128 : 64)
#define KW_GPU_COLUMNS(bytes, copies_async) ((copies_async) || (bytes) < 8 ? 128 : 64)
#define KW_GPU_KEYS(bytes) ((bytes) == 2 ? 64 : 32)
#define KW_GPU_THREADS(warp) (GPU_WARPS * ((warp) < 32 ? 32 : (warp)))
