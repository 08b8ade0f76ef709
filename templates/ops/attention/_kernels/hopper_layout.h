// The tiles of the sm_90a kernels, and what their plan tells them.

enum { MAX_STAGES = 4, HOPPER_BUFFER_BYTES = 224 << 10 };

// Each of GROUPS warpgroups has 64 queries.
template <int WIDTH_, int COLUMNS_, int KEYS_, int GROUPS_>
struct HopperTile {
  static constexpr int WIDTH = WIDTH_, COLUMNS = COLUMNS_, KEYS = KEYS_, GROUPS = GROUPS_;
  static constexpr int ROWS = 64 * GROUPS, THREADS = 128 * (GROUPS + 1);
  static constexpr int BOXES = (WIDTH + 63) / 64, V_BOXES = (COLUMNS + 63) / 64;
  // Where there is room, queries have two buffers or move to registers, so that the next tile's
  // arrive early.
  static constexpr int Q_STAGES = GROUPS == 3 ? 2 : 1;
  static constexpr bool HOLDS_Q = BOXES == 2 && GROUPS == 2;
  static constexpr int Q_BYTES = 128 * ROWS * BOXES, K_BYTES = 128 * KEYS * BOXES;
  static constexpr int V_BYTES = 128 * KEYS * V_BOXES, MASK_BYTES = 2 * ROWS * KEYS;
  static constexpr int STAGES_ROOM = HOPPER_BUFFER_BYTES - Q_STAGES * Q_BYTES;
  static constexpr bool TAKES_MASK =
      KEYS % 64 == 0 && 2 * (K_BYTES + V_BYTES + MASK_BYTES) <= STAGES_ROOM;
};

using Hopper64 = HopperTile<64, 64, 128, 3>;
using Hopper96 = HopperTile<96, 96, 128, 2>;
using Hopper128 = HopperTile<128, 128, 128, 2>;
using Hopper128Tall = HopperTile<128, 128, 80, 3>;  // more keys would not fit its registers
using Hopper192 = HopperTile<192, 128, 128, 2>;
using Hopper256 = HopperTile<256, 256, 64, 2>;
using Hopper512 = HopperTile<512, 256, 32, 2>;

// An array's axes are column, token, head and batch. One that is broadcast has size 1 in the map.
struct MappedArray {
  TensorMap map;
  i32 has_tokens, has_heads, has_batch;
};

struct HopperLayout {
  MappedArray q, k, v, mask;
  AttentionLayout problem;
  i32 stages;   // buffers for each of k, v and the mask
  i32 on_call;  // a block takes its next tile from a counter in the workspace
};

// A mask's own elements, to be copied to rows that the copy engine can read.
struct MaskPacking {
  i64 first_block;
  Strides from;
  Extent heads, tokens;  // 1 where the mask is broadcast
  i32 keys, pitch;
};

enum { PACKING_THREADS = 256 };
