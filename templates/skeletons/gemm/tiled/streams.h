// The quick way to load matrices whose lines are evenly spaced and whose fastest axis is dense, on
// NVIDIA's GPUs. It takes so few instructions that they go between the products.

template <class S, int SIDE>
struct Stream {
  typedef SideLoader<S, SIDE, false> KMajor;
  typedef SideLoader<S, SIDE, true> MnMajor;
  enum { COUNT = KMajor::COUNT, WHOLE = 16 / sizeof(T), IS_PAIRED = SIDE == 1 && kw_PRODUCTS > 1 };
  static_assert(S::THREADS >= KMajor::PER_LINE && S::THREADS >= MnMajor::PER_LINE &&
                    COUNT * S::THREADS == KMajor::LINES * KMajor::PER_LINE,
                "a thread's vectors have to be evenly spaced");

  bool mn_major;
  bool is_whole;  // its vectors are aligned, and none is cut by an edge; 16-bit operands have to be
  const char* from;
  i64 spacing, leap;  // from a vector to the thread's next, and to its place in the next step
  i64 jump;           // what the spacing gains from one half of a pair to the other
  u32 own;
  int lines, depth;                  // how many of each exist from its next vector on
  kw::Vector<T, WHOLE> held[COUNT];  // a padded stage is filled through registers

  FUNCTION Stream(bool mn_major, bool is_whole, Task task, Arrays arrays, const Problem& product,
                  u32 thread_index)
      : mn_major(mn_major), is_whole(is_whole) {
    const int operand = SIDE != task.swapped;
    const kw_KOffset unit = kw_k_offset(product, 1);
    const i64 k_step = i64(sizeof(T)) * (!mn_major ? 1 : operand ? unit.b : unit.a);
    const i64 line_step = i64(sizeof(T)) * (mn_major  ? 1
                                            : operand ? product.column_step.of[1]
                                                      : product.rows.strides[0].of[0]);
    const Spot first = line_and_k(thread_index);
    const int line = IS_PAIRED ? column_of<S>(first.line) : first.line, k = first.place;
    depth = int(task.end_k - task.first_k) - k;
    lines = task.count[SIDE] - line;
    from = operand_data(arrays, operand) +
           i64(sizeof(T)) * (operand ? task.batch.of[1] : task.batch.of[0]) +
           (task.first[SIDE] + line) * line_step + (task.first_k + k) * k_step;
    spacing = line_and_k(S::THREADS).line * line_step + line_and_k(S::THREADS).place * k_step;
    leap = S::K * k_step - (COUNT - 1) * spacing;
    if (IS_PAIRED) {
      const i64 pair_step = i64(sizeof(T)) * product.operands.pair_step;
      from += half_of<S>(first.line) * pair_step;
      jump = mn_major || COUNT == 1 ? 0 : pair_step - S::COLUMNS * line_step;
      leap -= jump;
    }
    own =
        mn_major ? MnMajor::of({}, thread_index).panel.own : KMajor::of({}, thread_index).panel.own;
  }

  FUNCTION Spot line_and_k(u32 vector) const {
    const Spot across = MnMajor::spot(vector);
    return mn_major ? Spot{across.place, across.line} : KMajor::spot(vector);
  }

  template <class L>
  FUNCTION L loader(Stage<S> stage) const {
    return {{side_of<S, SIDE>(stage), stage.start + own, 0}};
  }

  template <int N>
  FUNCTION void load_by(Stage<S> stage, int i) {
    const Spot step = line_and_k(i * S::THREADS);
    const int line = IS_PAIRED ? column_of<S>(step.line) : step.line;
    const bool inside = (line < lines) & (step.place < depth);
    if (S::PAD) held[i] = {};
    UNROLL for (int j = 0; j < WHOLE; j += N) {
      const T* const source = (const T*)from + j;
      const bool exists = inside & (j == 0 || j < (mn_major ? lines : depth));
      if constexpr (S::PAD == 0) {
        T* const to = mn_major ? loader<MnMajor>(stage).target(i) : loader<KMajor>(stage).target(i);
        copy_async<N * sizeof(T)>(to + j, source, exists);
      } else if constexpr (N == WHOLE) {
        if (exists) held[i] = load_aligned<N>(source);
      } else {
        if (exists) place(held[i], j, load_aligned<1>(source));
      }
    }
    from += i < COUNT - 1 ? spacing : leap;
    if (IS_PAIRED && i == COUNT / 2 - 1) from += jump;
  }

  // Loads the thread's vectors from `first` up to `end`.
  FUNCTION void load(Stage<S> stage, int first, int end) {
    enum { LOOSE = kw::DTypeTraits<T>::IS_HALF ? WHOLE : 1 };
    UNROLL for (int i = 0; i < COUNT; ++i) {
      if (first <= i && i < end) is_whole ? load_by<WHOLE>(stage, i) : load_by<LOOSE>(stage, i);
    }
  }

  FUNCTION void finish(Stage<S> stage) {
    depth -= S::K;
    if (S::PAD)
      mn_major ? loader<MnMajor>(stage).store_all(held) : loader<KMajor>(stage).store_all(held);
  }
};

// Both sides' loads. Past the end of K they give zeros.
template <class S>
struct Streams {
  enum { COUNT_M = Stream<S, 0>::COUNT, COUNT = COUNT_M + Stream<S, 1>::COUNT };
  Stream<S, 0> m;
  Stream<S, 1> n;
  Stage<S> stage;

  FUNCTION void load(int first, int end) {
    m.load(stage, first, end);
    n.load(stage, first - COUNT_M, end - COUNT_M);
  }

  FUNCTION void finish() {
    m.finish(stage);
    n.finish(stage);
    commit_copies();
    stage = stage.next();
  }
};

template <class S>
FUNCTION void stream_steps(WarpTile<S>& warp, Task task, Arrays arrays, const Problem& product,
                           Stage<S> stage, u32 thread_index) {
  const kw::MajorOrder &m = order_of(product, task.swapped), &n = order_of(product, !task.swapped);
  const bool is_whole = kw::DTypeTraits<T>::IS_HALF || min(m.vector, n.vector) * sizeof(T) == 16;
  // A loop is quickest when the compiler knows how the operands lie.
  const auto run = [&](bool mn_major_m, bool mn_major_n,
                       bool is_whole) __attribute__((always_inline)) {
    Streams<S> streams = {{mn_major_m, is_whole, task, arrays, product, thread_index},
                          {mn_major_n, is_whole, task, arrays, product, thread_index},
                          stage};
    NO_UNROLL for (int step = 1; step < stage.stages; ++step) {
      streams.load(0, streams.COUNT);
      streams.finish();
    }
    const auto a = Reader<S, 0>::of(warp, mn_major_m);
    const auto b = Reader<S, 1>::of(warp, mn_major_n);
    // Each step refills the stage that the step before has read.
    NO_UNROLL for (int step = 0; step < task.steps; ++step) {
      // ptxas would put loads into registers off until their use, but not past a barrier.
      if (S::PAD) streams.load(0, streams.COUNT);
      stage.await();
      const Stage<S> full = streams.stage.next();
      NoLoads none;
      if (S::PAD) add_step<true>(warp.product, a.in(full), b.in(full), none);
      if (!S::PAD) add_step<WarpTile<S>::UNROLLS>(warp.product, a.in(full), b.in(full), streams);
      streams.finish();
    }
    add_last_slice(warp.product);
    await_copies<0>();
  };
  if constexpr (S::PAD > 0) {
    // Operands are transposed as they load, so the products are the same however they lie.
    is_whole ? run(m.mn_major, n.mn_major, true) : run(m.mn_major, n.mn_major, false);
  } else if (m.mn_major) {
    n.mn_major ? run(true, true, is_whole) : run(true, false, is_whole);
  } else {
    n.mn_major ? run(false, true, is_whole) : run(false, false, is_whole);
  }
}
