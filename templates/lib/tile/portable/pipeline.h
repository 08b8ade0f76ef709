// Multi-stage pipelining: with cp.async, wait() starts the loads of the step STAGES - 1 ahead. A
// GPU without it has one stage, and hides the loads behind its other blocks.

template <class Block, class Stage>
struct Pipeline {
  Group group;
  u32 thread_index;
  Ring<STAGE_BYTES, STAGES> empty;
  LOCAL const Block* block;
  int steps, step;

  FUNCTION void fill(int number) {
    Producer producer = {block->kw_faults, thread_index};
    if (number < steps) block->kw_load(producer, empty.memory + empty.start, u32(number));
    commit_copies();
    empty = empty.next();
  }

  FUNCTION Stage wait() {
    CHECK_INDEX("the pipeline", 0, step, steps);
    empty.await();
    fill(step++ + STAGES - 1);
    if (STAGES == 1) empty.await();
    return Stage::at(empty.memory + empty.start);
  }

  FUNCTION void release() const {}
};

template <class W, class S, int R, int C>
FUNCTION bool store_async(LOCAL Group&, W, LOCAL const Tile<S, R, C>&, int) {
  return false;
}

template <class Block>
FUNCTION void run_block(Block block, PARAMETER TileGrid& grid, int index, SHARED char* memory,
                        u32 thread_index) {
  block.kw_id = tile_at(grid, grid.first_block + index, 1);
  const Group group = {int(thread_index / WARP), int(thread_index % WARP), memory};
  const Ring<STAGE_BYTES, STAGES> first = {memory + STAGES_AT, STAGES, 0};
  typename Block::Pipeline pipeline = {group, thread_index, first, &block, block.kw_steps(), 0};
  Producer producer = {block.kw_faults, thread_index};
  if (pipeline.steps > 0) block.kw_load_kept(producer, memory);
  NO_UNROLL for (int number = 0; number < STAGES - 1; ++number)
    pipeline.fill(number);
  block.kw_body(pipeline, memory);
  await_copies<0>();  // of steps that the body left out
}
