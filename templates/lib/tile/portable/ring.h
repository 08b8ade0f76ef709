// A place in a multi-stage pipeline's ring of `stages` stages, which is at most MOST_STAGES.
template <int STAGE_BYTES, int MOST_STAGES>
struct Ring {
  SHARED char* memory;
  int stages;
  u32 start;

  FUNCTION Ring next() const {
    return {memory, stages, start == u32(stages - 1) * STAGE_BYTES ? 0 : start + STAGE_BYTES};
  }

  // Waits for the oldest stage that is loading, which has `stages` - 2 behind it. The barrier also
  // says that every warp has finished with the stage before.
  FUNCTION void await() const {
    if (stages >= MOST_STAGES) {
      await_copies<(MOST_STAGES > 2 ? MOST_STAGES - 2 : 0)>();
    } else if (MOST_STAGES > 6 && stages >= 6) {
      await_copies<4>();
    } else if (MOST_STAGES > 4 && stages >= 4) {
      await_copies<2>();
    } else if (MOST_STAGES > 3 && stages >= 3) {
      await_copies<1>();
    } else {
      await_copies<0>();
    }
    barrier();
  }
};
