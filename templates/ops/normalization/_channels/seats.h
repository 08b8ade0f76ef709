// A thread's share of its block's part. Neighbouring threads are neighbours in memory.
struct Seat {
  int channel;  // the first that it has of the tile
  int lane;     // its place in the team that shares the channel
  int steps;
  Offsets<TRACKS> start;
};

template <int N>
FUNCTION Seat seat_of(int thread_index, Part part, PARAMETER NormLayout& layout) {
  const int period = layout.across ? layout.tile_channels / N : layout.team;
  const int low = thread_index & (period - 1), high = u32(thread_index) / u32(period);
  Seat seat = {layout.across ? low * N : high, layout.across ? high : low, 0, {}};
  if (seat.channel >= part.channels || part.first + seat.lane >= part.end) return seat;
  seat.start = origin_of(part.sample, part.first_channel + seat.channel, layout) +
               locate(layout.starts, part.first + seat.lane);
  const int stride = int(layout.step.of[COUNTED]);
  const int left = int(min(layout.march_size - seat.start.of[COUNTED], i64(layout.steps * stride)));
  seat.steps = u32(left + stride - 1) / u32(stride);
  return seat;
}

// A thread's next runs, which it loads before it uses the first.
template <int N, int RUNS>
struct Batch {
  Vector<T, N> runs[RUNS];
};

template <int N, int RUNS>
FUNCTION Batch<N, RUNS> load_batch(GLOBAL const T* x, int left, PARAMETER NormLayout& layout) {
  Batch<N, RUNS> batch;
  UNROLL for (int r = 0; r < RUNS; ++r, x += layout.step.of[X]) {
    if (r < left) batch.runs[r] = load_aligned<N>(x);
  }
  return batch;
}
