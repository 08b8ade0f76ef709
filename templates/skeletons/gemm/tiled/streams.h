// The quick way to load matrices whose lines are evenly spaced and whose grain is dense, on NVIDIA's GPUs. It takes so few
// instructions that they go between the products, where a burst of loads would stall every warp.

template <class S, int SIDE>
struct Stream {
  typedef Pieces<S, SIDE, false> Along;
  typedef Pieces<S, SIDE, true> Across;
  enum { COUNT = Along::COUNT, WHOLE = 16 / sizeof(T) };
  static_assert(S::THREADS % Along::PER_LINE == 0 && S::THREADS % Across::PER_LINE == 0 &&
                    Along::TOTAL % S::THREADS == 0,
                "a thread's vectors have to be evenly spaced");

  const char* from;
  i64 spacing, leap;  // from a vector to the thread's next, and to its place in the next step
  bool across;
  bool is_whole;  // its vectors are aligned, and none is cut by an edge; 16-bit factors have to be
  u32 own;
  int k, lines;  // the depth of its first vector, and the lines that exist from its first on
  int room;      // how far this step exists from its first vector on, along the slow axis
  int width;     // and along the fast one
  Pack<T, WHOLE> held[COUNT];  // a padded stage is filled through registers

  FUNCTION Stream(bool across, Task task, Arrays arrays, const Problem& product, u32 thread_index)
      : across(across) {
    const int factor = SIDE != task.swapped;
    is_whole = sizeof(T) == 2 || grain_of(product, factor).vector == WHOLE;
    const Depth unit = depth_at(product, 1);
    const i64 k_step = i64(sizeof(T)) * (!across ? 1 : factor ? unit.b : unit.a);
    const i64 line_step = i64(sizeof(T)) * (across   ? 1
                                            : factor ? product.column_step.of[1]
                                                     : product.rows.strides[0].of[0]);
    const int line = across ? Across::line(thread_index, 0) : Along::line(thread_index, 0);
    k = across ? Across::k(thread_index, 0) : Along::k(thread_index, 0);
    lines = task.count[SIDE] - line;
    from = factor_data(arrays, factor) +
           i64(sizeof(T)) * (factor ? task.batch.of[1] : task.batch.of[0]) +
           (task.first[SIDE] + line) * line_step + (task.first_k + k) * k_step;
    spacing = across ? Across::slow(0, 1) * k_step : Along::slow(0, 1) * line_step;
    leap = S::K * k_step - (COUNT - 1) * spacing;
    own = across ? Across::own(thread_index) : Along::own(thread_index);
  }

  FUNCTION void start(int depth) {
    width = across ? lines : depth - k;
    room = width <= 0 ? 0 : across ? depth - k : lines;
  }

  template <int N>
  FUNCTION void load_by(Stage stage, int i) {
    const bool inside = (across ? Across::slow(0, i) : Along::slow(0, i)) < room;
    if (S::PAD) held[i] = {};
    UNROLL for (int j = 0; j < WHOLE; j += N) {
      const T* const source = (const T*)from + j;
      const bool exists = inside && (j == 0 || j < width);
      if constexpr (S::PAD == 0) {
        T* const to = across ? Across::target(stage, own, i) : Along::target(stage, own, i);
        copy_async<N * sizeof(T)>(to + j, source, exists);
      } else if constexpr (N == WHOLE) {
        if (exists) held[i] = load_aligned<N>(source);
      } else {
        if (exists) place(held[i], j, load_aligned<1>(source));
      }
    }
    from += i < COUNT - 1 ? spacing : leap;
  }

  // Loads the thread's vectors from `first` up to `end`.
  FUNCTION void load(Stage stage, int first, int end) {
    if (is_whole) {
      UNROLL for (int i = 0; i < COUNT; ++i) if (first <= i && i < end) load_by<WHOLE>(stage, i);
    } else {
      UNROLL for (int i = 0; i < COUNT; ++i) if (first <= i && i < end) load_by<sizeof(T) == 2 ? WHOLE : 1>(stage, i);
    }
  }

  FUNCTION void finish(Stage stage) const {
    if (S::PAD && across) {
    UNROLL for (int i = 0; i < COUNT; ++i) store_piece<Across>(stage, own, i, held[i]);
    } else if (S::PAD) {
      UNROLL for (int i = 0; i < COUNT; ++i) store_piece<Along>(stage, own, i, held[i]);
    }
  }
};

// Both sides' loads. Past the end of the depth they give zeros.
template <class S>
struct Streams {
  enum { COUNT_M = Stream<S, 0>::COUNT, COUNT = COUNT_M + Stream<S, 1>::COUNT };
  Stream<S, 0> m;
  Stream<S, 1> n;
  Stage stage;
  i64 depth;  // that has not been asked for

  FUNCTION void start() {
    m.start(int(min(depth, i64(S::K))));
    n.start(int(min(depth, i64(S::K))));
    depth -= S::K;
  }

  // The last of a step's turns have no loads, so that those have time to arrive.
  FUNCTION void issue(int turn, int turns) {
    const int busy = S::PAD ? 1 : (3 * turns + 3) / 4;
    const int first = (turn * COUNT + busy - 1) / busy, end = ((turn + 1) * COUNT + busy - 1) / busy;
    m.load(stage, first, end);
    n.load(stage, first - COUNT_M, end - COUNT_M);
  }

  FUNCTION void finish(int stages) {
    m.finish(stage);
    n.finish(stage);
    commit_copies();
    stage = stage_after<S>(stage, stages);
  }
};

template <class S>
FUNCTION void stream_steps_as(bool across_m, bool across_n, Part<S>& part, Task task, Arrays arrays, const Tiled& layout, char* memory, u32 thread_index) {
  const int stages = count_stages<S>(layout);
  Streams<S> streams = {{across_m, task, arrays, layout.product, thread_index},
                        {across_n, task, arrays, layout.product, thread_index},
                        {memory, 0}, task.end_k - task.first_k};
  NO_UNROLL for (int step = 1; step < stages; ++step) {
    streams.start();
    streams.issue(0, 1);
    streams.finish(stages);
  }
  Multiplier<S> multiplier = Multiplier<S>::of(part, across_m, across_n);
  // Each step refills the stage that the step before has read.
  NO_UNROLL for (int step = 0; step < task.steps; ++step) {
    streams.start();
    await_step<S>(stages);
    add_step(part, multiplier, stage_after<S>(streams.stage, stages), streams);
    streams.finish(stages);
  }
  add_last_slice(part, multiplier);
  await_copies<0>();
}

// Each way that the factors can lie has a loop of its own, unless they are turned as they load.
template <class S>
FUNCTION void stream_steps(Part<S>& part, Task task, Arrays arrays, const Tiled& layout, char* memory, u32 thread_index) {
  const bool across_m = grain_of(layout.product, task.swapped).across;
  const bool across_n = grain_of(layout.product, !task.swapped).across;
  if (S::PAD) return stream_steps_as(across_m, across_n, part, task, arrays, layout, memory, thread_index);
  if (across_m && across_n) return stream_steps_as(true, true, part, task, arrays, layout, memory, thread_index);
  if (across_m) return stream_steps_as(true, false, part, task, arrays, layout, memory, thread_index);
  if (across_n) return stream_steps_as(false, true, part, task, arrays, layout, memory, thread_index);
  stream_steps_as(false, false, part, task, arrays, layout, memory, thread_index);
}
