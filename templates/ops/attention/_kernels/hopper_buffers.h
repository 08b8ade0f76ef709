// A block's shared memory. Each buffer is boxes of 64 columns, and has two barriers: the loader
// says that it is full, and every warp that reads it says that it is free. For queries every thread
// does, since each reads the piece that comes with them for itself.

enum Stream { QUERIES, KEYS, VALUES, MASKS, STREAMS };

// The loader is at most two pieces ahead, and a piece's result is stored during the next one.
enum { POSTED = 4 };

struct Board {
  u64 full[STREAMS][MAX_STAGES], free[STREAMS][MAX_STAGES];
  Piece pieces[POSTED];  // each comes with its queries. One with no steps ends the work
};

// A place in a ring whose length is known only at run time.
struct Stage {
  u32 index = 0, parity = 0;
  FUNCTION void advance(int stages) {
    if (++index == stages) index = 0, parity ^= 1;
  }
};

// Tells the compiler that all lanes have the same value. wgmma wants its addresses that way.
FUNCTION int uniform(int value) { return shuffle(value, 0); }

template <class Tile>
struct Buffers {
  Board& board;
  u32 start, barriers;
  int stages;
  bool mask_has_rows;

  FUNCTION Buffers(const char* memory, Board& board, const HopperLayout& layout)
      : board(board),
        start((shared_address(memory) + 1023) & ~1023u),
        barriers(shared_address(&board)),
        stages(layout.stages),
        mask_has_rows(layout.mask.has_tokens) {}

  FUNCTION u32 at(Stream stream, u32 stage) const {
    const u32 keys = start + Tile::Q_STAGES * Tile::Q_BYTES, values = keys + stages * Tile::K_BYTES;
    if (stream == QUERIES) return start + stage * Tile::Q_BYTES;
    if (stream == KEYS) return keys + stage * Tile::K_BYTES;
    if (stream == VALUES) return values + stage * Tile::V_BYTES;
    return values + stages * Tile::V_BYTES + stage * Tile::MASK_BYTES;
  }

  FUNCTION u32 full(int stream, u32 stage) const {
    return barriers + 8 * (stream * MAX_STAGES + stage);
  }
  FUNCTION u32 free(int stream, u32 stage) const { return full(STREAMS + stream, stage); }

  FUNCTION void start_barriers() const {
    UNROLL for (int stream = 0; stream < STREAMS; ++stream) {
      UNROLL for (int stage = 0; stage < MAX_STAGES; ++stage) {
        mbarrier_init(full(stream, stage), 1);
        mbarrier_init(free(stream, stage), (stream == QUERIES ? WARPGROUP : 4) * Tile::GROUPS);
      }
    }
    publish_barriers();
  }

  FUNCTION void await(Stream stream, Stage stage) const {
    mbarrier_wait(full(stream, stage.index), stage.parity);
  }

  FUNCTION void release(Stream stream, Stage stage) const {
    if (stream == QUERIES || threadIdx.x % WARP == 0) arrive(free(stream, stage.index));
  }
};
