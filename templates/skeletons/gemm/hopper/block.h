// What each warpgroup of a block does.

template <class Shape>
FUNCTION void multiply_tiles(const Hopper& layout, Room<Shape> room, float* patch, Arrays arrays,
                             const Scalars& scalars, int group) {
  const u32 clusters = gridDim.x / Shape::CLUSTER;
  const int orders = IS_LINEAR ? 2 * layout.a_order.mn_major + layout.b_order.mn_major : 0;
  Lap lap = {u32(layout.stages), 0, 0};
  constexpr int TURNS = 2 / Shape::GROUPS;
  lap.skip(group % TURNS * layout.steps);
  u32 turn = group ^ 1;
  for (u32 tile = blockIdx.x / Shape::CLUSTER + group % TURNS * clusters; tile < layout.count;
       tile += TURNS * clusters, turn ^= 1) {
    const Corner corner = corner_of<Shape>(layout, tile);
    Accumulators<Shape> sums;
    if (TURNS == 2) mbarrier_wait(room.turn(group), turn);
    if (orders == 0)
      multiply_tile<0, 0>(sums, layout, room, lap, group);
    else if (orders == 1)
      multiply_tile<0, 1>(sums, layout, room, lap, group);
    else if (orders == 2)
      multiply_tile<1, 0>(sums, layout, room, lap, group);
    else
      multiply_tile<1, 1>(sums, layout, room, lap, group);
    if (TURNS == 2) lap.skip(layout.steps);
    // A wide tile's epilogue is not hidden, so it is chosen only where boxes can be stored.
    if (has_doubts(sums, scalars, group))
      finish_carefully(sums, patch, layout, arrays, scalars, corner, group);
    else if (TURNS == 1 || (!Accumulators<Shape>::TRANSPOSED && layout.stores_boxes))
      store_tile(sums, shared_address(patch), layout, arrays, scalars, corner, group);
    else
      finish_tile(sums, patch, layout, arrays, scalars, corner, group);
  }
  wait_for_stores<0>();  // they read the block's memory
}

template <class Shape>
FUNCTION void run_block(const Hopper& layout, Arrays arrays, const Scalars& scalars) {
  extern __shared__ __align__(1024) char kw_room[];
  const Room<Shape> room = {shared_address(kw_room), u32(layout.stage_bytes)};
  if (threadIdx.x == 0) {
    for (int stage = 0; stage < MOST_STAGES; ++stage) {
      mbarrier_init(room.full(stage), 1);
      mbarrier_init(room.empty(stage), 4 * Shape::GROUPS * Shape::CLUSTER);
    }
    for (int group = 0; group < 2; ++group) mbarrier_init(room.turn(group), 4);
    publish_barriers();
  }
  if (Shape::CLUSTER > 1)
    cluster_barrier();
  else
    barrier();

  // The shuffle tells the compiler that a warp's threads agree.
  const int group = shuffle(int(threadIdx.x / WARPGROUP), 0);
  if (group == 2) {
    shrink_registers<24>();
    if (threadIdx.x == 2 * WARPGROUP) feed_tiles(layout, room);
  } else {
    grow_registers<240>();
    multiply_tiles(layout, room, (float*)(kw_room + RING_BYTES + group * PATCH_BYTES), arrays,
                   scalars, group);
  }
}
