// Warp specialisation in a persistent kernel. One producer thread runs the loads of tile after
// tile, as far ahead as the stages allow, while the consumer warpgroups run the bodies.

// A place in the ring of stages.
struct PipelineState {
  char* memory;
  u32 index, phase;

  FUNCTION char* stage() const { return memory + STAGES_AT + index * STAGE_BYTES; }
  FUNCTION u32 full() const { return mbarrier_at(memory, index); }
  FUNCTION u32 empty() const { return mbarrier_at(memory, STAGES + index); }

  FUNCTION void advance() {
    if (++index == STAGES) index = 0, phase ^= 1;
  }
  FUNCTION PipelineState before(u32 steps) const {
    return {memory, index - steps + (index < steps) * STAGES, phase ^ (index < steps)};
  }
};

template <class Block, class Stage>
struct Pipeline {
  Group group;
  PipelineState state;
  int steps, step;

  FUNCTION Stage wait() {
    CHECK_INDEX("the pipeline", 0, step, steps);
    const bool is_settled = group.is_in_step && group.is_settled;
    release();
    mbarrier_wait(state.full(), state.phase);
    group.is_in_step = true;
    group.is_settled = is_settled;
    ++step;
    return Stage::at(state.stage());
  }

  FUNCTION void release() {
    if (!group.is_in_step) return;
    if (group.owed) settle(group);  // this step had no product
    __syncwarp();                   // one lane arrives for all that read the stage
    group.owed = state.empty();
    if (group.is_settled) give_back_stage(group);
    group.ends_turn = !group.is_settled;
    group.is_in_step = group.is_settled = false;
    state.advance();
  }

  // Also passes over the steps that the body left out.
  FUNCTION void finish() {
    NO_UNROLL for (release(), settle(group); step < steps; release(), settle(group))
      wait();
  }
};

// Deals the tiles to the clusters forwards and backwards in turn, which evens out a trend in their
// cost. Where the grid is odd along x, a spare block repeats its neighbour's loads and has no body.
template <class Block, class Work>
FUNCTION void for_each_tile(Block& block, const TileGrid& grid, Work work) {
  const u32 clusters = gridDim.x / CLUSTER;
  u32 own = blockIdx.x / CLUSTER;
  NO_UNROLL for (u32 first = 0; first + own < grid.count; first += clusters) {
    block.kw_id = tile_at(grid, first + own, CLUSTER);
    const u32 x = u32(block.kw_id.x) + blockIdx.x % CLUSTER;
    const bool is_spare = CLUSTER > 1 && x == grid.size[0];
    block.kw_id.x = x - is_spare;
    work(block.kw_steps(), is_spare);
    own = clusters - 1 - own;
  }
}

template <class Block, class Launch>
FUNCTION void produce(Block block, const Launch& launch, PipelineState state) {
  // Kept tiles are in use until the last step that had their buffer is released, so many steps ago.
  u32 copy = 0, ago = 1;
  for_each_tile(block, launch.grid, [&](int steps, bool) {
    NO_UNROLL for (int step = 0; step < steps; ++step, state.advance()) {
      Producer producer = {block.kw_faults, (const TensorMap*)launch.maps, state.full(), 0};
      mbarrier_wait(state.empty(), state.phase ^ 1);
      block.kw_load(producer, state.stage(), step);
      if (KEPT_COPIES > 0 && step == 0) {
        if (ago < STAGES) mbarrier_wait(state.before(ago).empty(), state.before(ago).phase);
        block.kw_load_kept(producer, state.memory + copy * KEPT_BYTES);
        if (KEPT_COPIES == 2) copy ^= 1, ago = steps + 1;
      }
      arrive_expecting(producer.full, producer.bytes);
    }
  });
  // The block has to stay while its neighbour still arrives at its barriers.
  for (int i = 0; CLUSTER > 1 && i < STAGES; ++i, state.advance())
    mbarrier_wait(state.empty(), state.phase ^ 1);
}

template <class Block, class Launch>
FUNCTION void consume(Block block, const Launch& launch, PipelineState state, int warp) {
  const int lane = threadIdx.x % WARP;
  typename Block::Pipeline pipeline = {
      {warp, lane, state.memory, (const TensorMap*)launch.maps, launch.usable_maps}, state};
  u32 copy = 0;
  for_each_tile(block, launch.grid, [&](int steps, bool is_spare) {
    pipeline.steps = steps, pipeline.step = 0, pipeline.group.ends_turn = true;
    if (!is_spare) block.kw_body(pipeline, state.memory + copy * KEPT_BYTES);
    if (KEPT_COPIES == 2) copy ^= steps > 0;
    pipeline.finish();
  });
  wait_for_stores<0>();  // they read the block's memory
}

template <class Block, class Launch>
FUNCTION void run_block(Block block, const Launch& launch, char* memory) {
  const PipelineState start = {memory + (-shared_address(memory) & 1023), 0, 0};
  if (threadIdx.x == 0) {
    for (PipelineState state = start; state.phase == 0; state.advance()) {
      mbarrier_init(state.full(), 1);
      mbarrier_init(state.empty(), WARPS * CLUSTER);
    }
    for (int turn = 0; turn < PING_PONG * WARPGROUPS; ++turn)
      mbarrier_init(mbarrier_at(start.memory, 2 * STAGES + turn), 4);
    publish_barriers();
  }
  if (CLUSTER > 1)
    cluster_barrier();
  else
    barrier();

  // The shuffle tells the compiler that a warp's threads agree, as wgmma's descriptors must.
  const int warp = shuffle(int(threadIdx.x / WARP), 0);
  if (warp >= WARPS) {
    if (WARPGROUPS > 1) shrink_registers<WARPGROUPS == 2 ? 40 : 32>();
    if (threadIdx.x == THREADS) produce(block, launch, start);
  } else {
    if (WARPGROUPS > 1) grow_registers<WARPGROUPS == 2 ? 232 : 160>();
    consume(block, launch, start, warp);
  }
}
