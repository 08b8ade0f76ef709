// The CPU's pipeline has one stage, which wait() fills.

struct Producer {
  u64* faults;
};

template <int R, int>
struct GatheredRow {
  enum { SLOTS = R };
  int slot;

  FUNCTION operator int() const { return slot; }
};

template <class E, int R, int C>
FUNCTION GatheredRow<R> first_index(Producer&, Shared<E, R, C>) {
  return {0};
}

template <class E, int R, int C, class W>
FUNCTION void start_copy(Producer&, SharedRow<E, R, C> to, W from) {
  const Interval columns = from.columns_inside();
  const int count = from.rows_inside().has(0) ? min(columns.end, C) - columns.first : 0;
  state_of(to.memory) = {R, C, false};
  if (count < C) __builtin_memset(to.at(0), 0, C * sizeof *to.at(0));
  if (count > 0) gather(from.at(0, columns.first), from.column_stride, count, to.at(columns.first));
}

template <bool MULTICAST, class E, int R, int C, class W>
__attribute__((noinline)) void start_copy(Producer&, Shared<E, R, C> to, W from) {
  enum {
    ROWS_AHEAD = 8,
    CACHE_LINE = 64 / sizeof(E),
    ROW_BYTES = SharedLayout<E, R, C>::PITCH * sizeof *to.at(0, 0)
  };
  const Interval rows = from.rows_inside(), columns = from.columns_inside();
  const int width = min(columns.end, C), count = width - columns.first;
  const int height = count > 0 ? min(rows.end, R) : 0,
            top = count < C ? height : min(rows.first, height);
  state_of(to.memory) = {height, width, false};
  if (top > 0) __builtin_memset(to.at(0, 0), 0, top * ROW_BYTES);
  if (height < R) __builtin_memset(to.at(height, 0), 0, (R - height) * ROW_BYTES);
  for (int i = rows.first; i < height; ++i) {
    // A tile's rows are too short for the hardware to see them coming.
    const E* const ahead = from.at(i + ROWS_AHEAD, 0);
    for (int j = 0; j < width && from.column_stride == 1; j += CACHE_LINE)
      __builtin_prefetch(ahead + j);
    if (sizeof(E) == sizeof *to.at(0, 0) && count == C && from.column_stride == 1) {
      const auto* const __restrict source = (decltype(to.at(0, 0)))from.at(i, 0);
      SIMD for (int j = 0; j < C; ++j)
        to.at(i, 0)[j] = source[j];
    } else {
      gather(from.at(i, columns.first), from.column_stride, count, to.at(i, columns.first));
    }
  }
}

template <class Block, class Stage>
struct Pipeline {
  Group group;
  const Block* block;
  char* memory;
  int steps, step;

  FUNCTION Stage wait() {
    CHECK_INDEX("the pipeline", 0, step, steps);
    Producer producer = {block->kw_faults};
    if (step == 0) block->kw_load_kept(producer, memory);
    block->kw_load(producer, memory + STAGES_AT, step++);
    return Stage::at(memory + STAGES_AT);
  }

  FUNCTION void release() {}
};

template <class Block>
FUNCTION void run_block(Block block, const TileGrid& grid, int index, char* memory) {
  block.kw_id = tile_at(grid, grid.first_block + index, 1);
  typename Block::Pipeline pipeline = {{}, &block, memory, block.kw_steps(), 0};
  block.kw_body(pipeline, memory);
}
