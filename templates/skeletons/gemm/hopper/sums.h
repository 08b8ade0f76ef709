// A warpgroup's 128 sums a thread: 64 x 256, or two parts of 64 x 128. wgmma is quickest with its
// second side long, so a narrow tile is computed transposed.
template <class Shape>
struct Sums {
  enum { PARTS = Shape::COLUMNS == 128 ? 2 : 1, TRANSPOSED = Shape::COLUMNS == BOX };
  float of[PARTS][128 / PARTS];
};

template <int ACROSS>
FUNCTION u64 factor_at(u32 address, int sixteenth) {
  return ACROSS ? factor_across(address, BOX_BYTES) + sixteenth * ACROSS_STEP : factor_along(address) + sixteenth * ALONG_STEP;
}

// Every warp that read a stage tells every block that writes to it.
template <class Shape>
FUNCTION void release_stage(Room<Shape> room, u32 stage) {
  const u32 lane = threadIdx.x % WARP;
  if (lane >= Shape::CLUSTER) return;
  if (Shape::CLUSTER == 1)
    arrive(room.empty(stage));
  else
    arrive_in_block(room.empty(stage), lane);
}

template <int A_ACROSS, int B_ACROSS, class Shape>
FUNCTION void multiply_tile(Sums<Shape>& sums, Room<Shape> room, Ring<Shape::STAGES>& ring, int steps, int group) {
  u32 previous = 0;
  NO_UNROLL for (int step = 0; step < steps; ++step, ring.advance()) {
    const u32 a = room.a(ring.stage) + (Shape::TAKES_TURNS ? 0 : group * BOX_BYTES), b = room.b(ring.stage);
    wait_for_phase(room.full(ring.stage), ring.parity);
    start_products();
    UNROLL for (int k = 0; k < BOX / 16; ++k) {
      UNROLL for (int part = 0; part < Sums<Shape>::PARTS; ++part) {
        const u64 left = factor_at<A_ACROSS>(a + part * BOX_BYTES, k), right = factor_at<B_ACROSS>(b, k);
        if (Sums<Shape>::TRANSPOSED)
          multiply_async<B_ACROSS, A_ACROSS>(sums.of[part], right, left, step + k > 0);
        else
          multiply_async<A_ACROSS, B_ACROSS>(sums.of[part], left, right, step + k > 0);
      }
    }
    commit_products();
    wait_for_products<1>();
    if (step > 0) release_stage(room, previous);
    previous = ring.stage;
  }
  if (Shape::TAKES_TURNS && threadIdx.x % WARP == 0) arrive(room.turn(group ^ 1));
  wait_for_products<0>();
  release_stage(room, previous);
  UNROLL for (int part = 0; part < Sums<Shape>::PARTS; ++part) pin(sums.of[part]);
}
