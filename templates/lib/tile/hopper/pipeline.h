// Warp specialisation in a persistent kernel. One producer thread runs the loads of tile after
// tile, as far ahead as the stages allow, while the consumer warpgroups run the bodies.

// A place in the ring of stages.
struct PipelineState {
  char* memory;
  u32 stages, stage_bytes;
  u32 index, phase;

  FUNCTION char* stage() const { return memory + STAGES_AT + index * stage_bytes; }
  FUNCTION u32 full() const { return mbarrier_at(memory, index); }
  FUNCTION u32 empty() const { return mbarrier_at(memory, STAGES + index); }

  FUNCTION void advance() {
    if (++index == stages) index = 0, phase ^= 1;
  }
  FUNCTION void skip(u32 steps) {
    NO_UNROLL for (index += steps; index >= stages; index -= stages)
      phase ^= 1;
  }
  FUNCTION PipelineState before(u32 steps) const {
    return {memory, stages, stage_bytes, index - steps + (index < steps) * stages,
            phase ^ (index < steps)};
  }
};

template <class Block, class Stage>
struct Pipeline {
  Group group;
  PipelineState state;
  int steps, step;

  // A turn BY_TILES lasts from a tile's first wait() to its last release(). Before it, a stage may
  // be several phases behind, which its parity does not tell. A body that calls this before its
  // loop has no branch for it inside.
  FUNCTION void start() {
    if (BY_TILES && !group.has_turn) start_turn(group), group.has_turn = true;
  }

  FUNCTION Stage wait() {
    CHECK_INDEX("the pipeline", 0, step, steps);
    const bool is_settled = group.is_in_step && group.is_settled;
    release();
    start();
    mbarrier_wait(state.full(), state.phase);
    group.is_in_step = true;
    group.is_settled = is_settled;
    ++step;
    return Stage::at(state.stage());
  }

  FUNCTION void release() {
    if (!group.is_in_step) return;
    if (BY_TILES) end_turn(group, step == steps);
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
    if (BY_TILES) start(), end_turn(group, steps <= 0);
    NO_UNROLL for (release(), settle(group); step < steps; release(), settle(group))
      wait();
    if (BY_TILES) group.has_turn = false;
  }
};

// Deals the tiles to the clusters forwards and backwards in turn, which evens out a trend in their
// cost. If the grid is even, always forwards.
FUNCTION u32 tile_in(const TileGrid& grid, u32 wave) {
  const u32 clusters = gridDim.x / CLUSTER, own = blockIdx.x / CLUSTER;
  return wave * clusters + (wave % 2 > grid.is_even ? clusters - 1 - own : own);
}

// Where the grid is odd along x, a spare block repeats its neighbour's loads and has no body. Says
// whether this one is spare.
template <class Block>
FUNCTION bool move_to(Block& block, const TileGrid& grid, u32 wave) {
  const u32 index = tile_in(grid, wave);
  block.kw_id = HAS_FLAT_GRID ? Long3{index, 0, 0} : tile_at(grid, index, CLUSTER);
  const u32 x = u32(block.kw_id.x) + blockIdx.x % CLUSTER;
  const bool is_spare = CLUSTER > 1 && x == grid.size[0];
  block.kw_id.x = x - is_spare;
  return is_spare;
}

template <class Block, class Launch>
FUNCTION void produce(Block block, const Launch& launch, PipelineState state) {
  // A buffer of kept tiles is free once the last step that used it, `ago` steps back, is released.
  u32 copy = 0, ago = 1;
  await_earlier_kernel();
  NO_UNROLL for (u32 wave = 0; tile_in(launch.grid, wave) < launch.grid.count; ++wave) {
    move_to(block, launch.grid, wave);
    const int steps = block.kw_steps();
    NO_UNROLL for (int step = 0; step < steps; ++step, state.advance()) {
      Producer producer = {block.kw_faults, (const TensorMap*)launch.maps, state.full(), 0};
      mbarrier_wait(state.empty(), state.phase ^ 1);
      block.kw_load(producer, state.stage(), step);
      if (KEPT_COPIES > 0 && step == 0) {
        if (ago < state.stages) mbarrier_wait(state.before(ago).empty(), state.before(ago).phase);
        block.kw_load_kept(producer, state.memory + copy * KEPT_BYTES);
        if (KEPT_COPIES == 2) copy ^= 1, ago = steps + 1;
      }
      arrive_expecting(producer.full, producer.bytes);
    }
  }
  // The block has to stay while its neighbour still arrives at its barriers.
  NO_UNROLL for (int i = 0; CLUSTER > 1 && i < int(state.stages); ++i, state.advance())
    mbarrier_wait(state.empty(), state.phase ^ 1);
}

template <class Block, class Launch>
FUNCTION void consume(Block block, const Launch& launch, PipelineState state, int warp) {
  const int lane = threadIdx.x % WARP, consumer = CONSUMERS > 1 ? warp / WARPS : 0;
  char* const own_memory = state.memory + consumer * ((STAGES_AT - STAGING_AT) / CONSUMERS);
  Group group = {warp - consumer * WARPS, lane,    own_memory, (const TensorMap*)launch.maps,
                 launch.usable_maps,      warp / 4};
  group.turn_barriers = mbarrier_at(state.memory, 2 * STAGES);
  // After a shuffle the compiler keeps these. Otherwise it works them out again for every use.
  group.lane = shuffle(lane, lane), group.box_place = shuffle(swizzled(lane % 16, lane / 16), lane);
  typename Block::Pipeline pipeline = {group, state};
  u32 copy = 0;
  NO_UNROLL for (u32 wave = consumer; tile_in(launch.grid, wave) < launch.grid.count;
                 wave += CONSUMERS) {
    UNROLL for (u32 back = 1; back < CONSUMERS && back <= wave; ++back) {  // the others' tiles
      move_to(block, launch.grid, wave - back);
      const int steps = max(block.kw_steps(), 0);
      pipeline.state.skip(steps);
      if (KEPT_COPIES == 2) copy ^= steps > 0;
    }
    const bool is_spare = move_to(block, launch.grid, wave);
    pipeline.steps = block.kw_steps(), pipeline.step = 0, pipeline.group.ends_turn = true;
    if (!is_spare) block.kw_body(pipeline, state.memory + copy * KEPT_BYTES);
    if (KEPT_COPIES == 2) copy ^= pipeline.steps > 0;
    pipeline.finish();
  }
  wait_for_stores<0>();  // they read the block's memory
}

// A skeleton may cut the stages' memory into fewer and larger ones at run time. The consumers get
// the registers that the producer leaves.
template <int PRODUCER_REGISTERS = WARPGROUPS == 2 ? 40 : 32, class Block, class Launch>
FUNCTION void run_block(Block block, const Launch& launch, char* memory, u32 stages = STAGES,
                        u32 stage_bytes = STAGE_BYTES) {
  PipelineState start = {memory + (-shared_address(memory) & 1023), stages, stage_bytes, 0, 0};
  let_later_kernel_start();
  // Several warps share the start, which every call waits for.
  if (threadIdx.x == 0) {
    UNROLL for (int stage = 0; stage < STAGES; ++stage)
      mbarrier_init(mbarrier_at(start.memory, stage), 1);
    publish_barriers();
  } else if (threadIdx.x == WARP) {
    UNROLL for (int i = 0; i < STAGES + (PING_PONG ? WARPGROUPS : 0); ++i)
      mbarrier_init(mbarrier_at(start.memory, STAGES + i), i < STAGES ? WARPS * CLUSTER : 4);
    publish_barriers();
  } else if (threadIdx.x == 2 * WARP) {
    UNROLL for (int map = 0; map < int(sizeof launch.maps / sizeof(TensorMap)) - 1; ++map)
      if (launch.usable_maps >> map & 1) prefetch_map(((const TensorMap*)launch.maps)[map]);
  }
  if (CLUSTER > 1)
    cluster_barrier();
  else
    barrier();

  // The shuffle tells the compiler that a warp's threads agree, as wgmma's descriptors must.
  const int warp = shuffle(int(threadIdx.x / WARP), 0);
  // Without the shuffle, ptxas reads the address from a slow special register at every step.
  start.memory = (char*)__cvta_shared_to_generic(shuffle(shared_address(start.memory), 0));
  if (warp >= 4 * WARPGROUPS) {
    if constexpr (WARPGROUPS > 1) shrink_registers<PRODUCER_REGISTERS>();
    if (warp == 4 * WARPGROUPS && elect_one()) produce(block, launch, start);
  } else {
    if constexpr (WARPGROUPS > 1) grow_registers<(512 - PRODUCER_REGISTERS) / WARPGROUPS / 8 * 8>();
    consume(block, launch, start, warp);
  }
}
