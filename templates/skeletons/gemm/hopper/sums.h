// A tile's sums in a warpgroup's registers, in parts of 64 x 128 or 64 x 256. wgmma is quickest
// with its second side long, so a narrow tile is computed transposed.
template <class Shape>
struct Accumulators {
  enum {
    TRANSPOSED = Shape::COLUMNS == BOX,
    PARTS = TRANSPOSED ? 1 : Shape::GROUP_ROWS / BOX,
    LENGTH = Shape::GROUP_ROWS * Shape::COLUMNS / WARPGROUP / PARTS,
    PATCHES = PARTS * LENGTH / 32,
  };
  float of[PARTS][LENGTH];
};

template <class Shape>
FUNCTION int first_row_of(int group) {
  return group % Shape::GROUPS * Shape::GROUP_ROWS;
}

template <int ACROSS>
FUNCTION u64 factor_at(u32 address, int sixteenth) {
  return ACROSS ? mn_major_descriptor(address, BOX_BYTES) + sixteenth * MN_MAJOR_STEP
                : k_major_descriptor(address) + sixteenth * K_MAJOR_STEP;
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
FUNCTION void multiply_tile(Accumulators<Shape>& sums, const Hopper& layout, Room<Shape> room,
                            Lap& lap, int group) {
  const int taps = IS_LINEAR ? 1 : layout.sharing.taps;
  const int top = first_row_of<Shape>(group);
  u32 previous = 0;
  NO_UNROLL for (int step = 0; step < layout.steps; ++step, lap.advance()) {
    mbarrier_wait(room.full(lap.stage), lap.parity);
    NO_UNROLL for (int tap = 0; tap < taps; ++tap) {
      // The swizzle goes by address, so a factor may start at any row of its box.
      const u32 a = room.a(lap.stage) + (top + tap * layout.sharing.shift) * 2 * BOX,
                b = room.b(lap.stage, tap);
      wgmma_fence();
      UNROLL for (int k = 0; k < BOX / 16; ++k) {
        UNROLL for (int part = 0; part < Accumulators<Shape>::PARTS; ++part) {
          const u64 left = factor_at<A_ACROSS>(a + part * BOX_BYTES, k),
                    right = factor_at<B_ACROSS>(b, k);
          const bool adds = k > 0 || step + tap > 0;
          if (Accumulators<Shape>::TRANSPOSED)
            wgmma_async<B_ACROSS, A_ACROSS>(sums.of[part], right, left, adds);
          else
            wgmma_async<A_ACROSS, B_ACROSS>(sums.of[part], left, right, adds);
        }
      }
      wgmma_commit();
      const bool is_last = step == layout.steps - 1 && tap == taps - 1;
      if (Shape::GROUPS == 1 && is_last && threadIdx.x % WARP == 0) arrive(room.turn(group ^ 1));
      wgmma_wait<1>();
      if (step > 0 && tap == 0) release_stage(room, previous);
    }
    previous = lap.stage;
  }
  wgmma_wait<0>();
  release_stage(room, previous);
  UNROLL for (int part = 0; part < Accumulators<Shape>::PARTS; ++part)
    pin(sums.of[part]);
}
