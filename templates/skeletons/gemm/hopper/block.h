// What each warpgroup of a block does.

template <class Shape>
FUNCTION void feed_tiles(const Hopper& layout, Room<Shape> room) {
  Ring<Shape::STAGES> ring;
  for (u32 tile = blockIdx.x / Shape::CLUSTER; tile < layout.count; tile += gridDim.x / Shape::CLUSTER)
    feed_tile(layout, room, ring, corner_of<Shape>(layout, tile));
  // The block has to stay while its neighbour still arrives at its barriers.
  for (int i = 0; Shape::CLUSTER > 1 && i < Shape::STAGES; ++i, ring.advance())
    wait_for_phase(room.empty(ring.stage), ring.parity ^ 1);
}

template <class Shape>
FUNCTION void multiply_tiles(const Hopper& layout, Room<Shape> room, float* patch, Arrays arrays, const Scalars& scalars, int group) {
  const Problem& product = layout.product;
  const u32 clusters = gridDim.x / Shape::CLUSTER, stride = clusters << Shape::TAKES_TURNS;
  Ring<Shape::STAGES> ring;
  u32 tile = blockIdx.x / Shape::CLUSTER, turn = group ^ 1;
  if (Shape::TAKES_TURNS && group == 1) tile += clusters, ring.skip(layout.steps);
  for (; tile < layout.count; tile += stride, turn ^= 1) {
    Sums<Shape> sums;
    if (Shape::TAKES_TURNS) wait_for_phase(room.turn(group), turn);
    const int grains = IS_LINEAR ? 2 * product.a.across + product.b.across : 0;
    if (grains == 0)
      multiply_tile<0, 0>(sums, room, ring, layout.steps, group);
    else if (grains == 1)
      multiply_tile<0, 1>(sums, room, ring, layout.steps, group);
    else if (grains == 2)
      multiply_tile<1, 0>(sums, room, ring, layout.steps, group);
    else
      multiply_tile<1, 1>(sums, room, ring, layout.steps, group);
    if (Shape::TAKES_TURNS) ring.skip(layout.steps);
    finish_tile(sums, patch, product, arrays, scalars, corner_of<Shape>(layout, tile), group);
  }
}

template <class Shape>
FUNCTION void run_block(const Hopper& layout, Arrays arrays, const Scalars& scalars) {
  extern __shared__ __align__(1024) char kw_room[];
  const Room<Shape> room = {shared_address(kw_room)};
  if (threadIdx.x == 0) {
    for (int stage = 0; stage < Shape::STAGES; ++stage) {
      start_barrier(room.full(stage), 1);
      start_barrier(room.empty(stage), (Shape::TAKES_TURNS ? 4 : 8) * Shape::CLUSTER);
    }
    for (int group = 0; group < 2; ++group) start_barrier(room.turn(group), 4);
    publish_barriers();
  }
  if (Shape::CLUSTER > 1)
    cluster_barrier();
  else
    barrier();

  // The shuffle tells the compiler that a warp's threads agree.
  const int group = shuffle(int(threadIdx.x / WARPGROUP), 0);
  if (group == 2) {
    shrink_registers<40>();
    if (threadIdx.x == 2 * WARPGROUP) feed_tiles(layout, room);
  } else {
    grow_registers<232>();
    multiply_tiles(layout, room, (float*)(kw_room + Room<Shape>{0}.patch(group)), arrays, scalars, group);
  }
}
