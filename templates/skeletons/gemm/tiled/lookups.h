// The way to load any operand: by looking its lines and its depths up in tables.

template <class S>
FUNCTION void find_lines(SHARED Tables<S>& tables, PARAMETER Problem& product, Task task,
                         int thread_index) {
  NO_UNROLL for (int i = thread_index; i < S::M + S::N; i += S::THREADS) {
    const bool side = i >= S::M;
    const int line = side ? i - S::M : i;
    const int which = side ? half_of<S>(line) : 0;
    const i64 index = (side ? task.first[1] : task.first[0]) + (line - which * S::COLUMNS);
    i64 offset = task.batch.of[1] + index * product.column_step.of[1];
    if (which) offset += product.operands.pair_step;
    if (side == task.swapped) {
      const kw_RowOffset row = kw_row_offset(product, index);
      offset = task.batch.of[0] + row.offset;
      if (!IS_LINEAR) tables.rows[line] = row;
    }
    tables.lines[i] = offset * i64(sizeof(T));
  }
}

template <class S>
FUNCTION void find_depths(SHARED Tables<S>& tables, PARAMETER Problem& product, Task task,
                          int parity, i64 first, int thread_index) {
  NO_UNROLL for (int k = thread_index; k < S::K; k += S::THREADS) {
    const kw_KOffset depth = kw_k_offset(product, first + k);
    tables.depths[parity][task.swapped][k] = depth.a * i64(sizeof(T));
    tables.depths[parity][!task.swapped][k] = depth.b * i64(sizeof(T));
    if (!IS_LINEAR) tables.taps[parity][k] = depth;
  }
}

// What a thread needs to load one step.
template <class S>
struct Step {
  SHARED const Tables<S>* tables;
  PARAMETER Problem* product;
  Stage<S> stage;
  u32 thread_index;
  int parity, depth;  // the second says how many k exist
};

// A Loader's source.
template <class S, int SIDE, bool MN_MAJOR, int N = 16 / sizeof(T)>
struct Lookup {
  typedef SideLoader<S, SIDE, MN_MAJOR, N> L;
  Step<S> step;
  int operand;
  GLOBAL const char* data;

  FUNCTION L loader() const {
    return L::of({side_of<S, SIDE>(step.stage), step.stage.start, 0}, step.thread_index);
  }

  // Says whether the vector is inside its operand.
  FUNCTION bool find(Spot own, Spot further, LOCAL i64& offset) const {
    const int slow = own.line + further.line, fast = own.place + further.place;
    const int line = MN_MAJOR ? fast : slow, k = MN_MAJOR ? slow : fast;
    SHARED const Tables<S>& tables = *step.tables;
    offset = tables.lines[SIDE * S::M + line] + tables.depths[step.parity][SIDE][k];
    // Reading the count anew keeps the compiler from holding every comparison in registers.
    bool inside = ((SIDE ? column_of<S>(line) : line) < tables.task.count[SIDE]) & (k < step.depth);
    if (!IS_LINEAR && operand == 0)
      inside &= is_inside(*step.product, tables.rows[line], tables.taps[step.parity][k]);
    return inside;
  }

  FUNCTION Located<T> locate(Spot own, Spot further) const {
    i64 offset;
    const bool inside = find(own, further, offset);
    return {(GLOBAL const T*)(data + offset), inside};
  }

  FUNCTION void copy() const {
    loader().template copy<(L::IS_ASYNC && L::BYTES < 16 ? 4 : 8)>(*this);
  }

  // For a CHANGED operand. What is outside it is computed from its first element and dropped, since
  // a branch would keep one vector's loads behind the last one's.
  template <int OPERAND>
  FUNCTION void convert(Arrays arrays, PARAMETER Scalars& scalars) const {
    typedef typename kw_Loader<OPERAND>::Stored Stored;
    enum {
      MOST_AT_ONCE = !kw_Loader<OPERAND>::IS_ELEMENT || sizeof(Stored) > sizeof(T) ? 2 : 8,
      AT_ONCE = int(L::COUNT) < MOST_AT_ONCE ? int(L::COUNT) : int(MOST_AT_ONCE),
    };
    if (!loader().has(0)) return;
    NO_UNROLL for (int first = 0; first < L::COUNT; first += AT_ONCE) {
      i64 offsets[AT_ONCE];
      bool inside[AT_ONCE];
      kw::Vector<Stored, N> stored[AT_ONCE];
      UNROLL for (int i = 0; i < AT_ONCE; ++i) {
        inside[i] = find(L::spot(step.thread_index), L::spot((first + i) * S::THREADS), offsets[i]);
        offsets[i] = inside[i] ? i64(u64(offsets[i]) / sizeof(T)) : 0;
        stored[i] = kw_fetch<OPERAND, N>(arrays, step.product->operands, offsets[i]);
      }
      UNROLL for (int i = 0; i < AT_ONCE; ++i) {
        kw::Vector<T, N> vector = kw_convert<OPERAND, MN_MAJOR>(stored[i], arrays, scalars,
                                                                step.product->operands, offsets[i]);
        if (!inside[i]) vector = {};
        loader().store(first + i, vector);
      }
    }
  }
};

// Loads one side's steps. Vectors that have to pass through registers stay there for a step, so
// that nothing waits for them.
template <class S, int SIDE>
struct Prefetcher {
  enum { WHOLE = 16 / sizeof(T), PAIR = HAS_ASYNC_COPY && sizeof(T) == 2 ? 2 : 1 };
  typedef SideLoader<S, SIDE, false> KMajor;
  int operand;
  kw::Vector<T, WHOLE> held[KMajor::COUNT];

  template <bool MN_MAJOR>
  FUNCTION void start_in(Step<S> step, int vector, Arrays arrays, PARAMETER Scalars& scalars) {
    const Lookup<S, SIDE, MN_MAJOR> vectors = {step, operand, operand_data(arrays, operand)};
    const Lookup<S, SIDE, MN_MAJOR, 1> elements = {step, operand, vectors.data};
    if (CHANGED & 1 && operand == 0) {
      vector == WHOLE ? vectors.template convert<0>(arrays, scalars)
                      : elements.template convert<0>(arrays, scalars);
    } else if (CHANGED & 2 && operand == 1) {
      vector == WHOLE ? vectors.template convert<1>(arrays, scalars)
                      : elements.template convert<1>(arrays, scalars);
    } else if (vector < WHOLE) {
      PAIR > 1 && vector > 1 ? Lookup<S, SIDE, MN_MAJOR, PAIR>{step, operand, vectors.data}.copy()
                             : elements.copy();
    } else if (SideLoader<S, SIDE, MN_MAJOR>::IS_ASYNC) {
      vectors.copy();
    } else {
      UNROLL for (int i = 0; i < KMajor::COUNT; ++i)
        held[i] = vectors.loader().fetch(vectors, i);
    }
  }

  FUNCTION void start(Step<S> step, Arrays arrays, PARAMETER Scalars& scalars) {
    PARAMETER kw::MajorOrder& order = order_of(*step.product, operand);
    if (order.mn_major) return start_in<true>(step, order.vector, arrays, scalars);
    start_in<false>(step, order.vector, arrays, scalars);
  }

  FUNCTION void finish(Step<S> step) const {
    PARAMETER kw::MajorOrder& order = order_of(*step.product, operand);
    if (CHANGED >> operand & 1 || order.vector < WHOLE) return;
    const auto all = (LOCAL const kw::Vector<T, WHOLE>*)held;
    if (!HAS_ASYNC_COPY && order.mn_major) Lookup<S, SIDE, true>{step}.loader().store_all(all);
    if (!KMajor::IS_ASYNC && !order.mn_major) Lookup<S, SIDE, false>{step}.loader().store_all(all);
  }
};

template <class S>
FUNCTION void look_up_steps(LOCAL WarpTile<S>& warp, Task task, Arrays arrays,
                            PARAMETER Scalars& scalars, PARAMETER Problem& product,
                            SHARED Tables<S>& tables, Stage<S> empty, u32 thread_index) {
  const auto a = Reader<S, 0>::of(warp, order_of(product, task.swapped).mn_major);
  const auto b = Reader<S, 1>::of(warp, order_of(product, !task.swapped).mn_major);
  find_lines(tables, product, task, thread_index);

  Prefetcher<S, 0> m;
  Prefetcher<S, 1> n;
  m.operand = task.swapped, n.operand = !task.swapped;
  i64 next = task.first_k;  // the first k that has not been asked for
  // Each round refills the stage that the round before has read. The first rounds only load.
  NO_UNROLL for (int step = 1 - empty.stages; step < task.steps; ++step, next += S::K) {
    const int depth = int(min(task.end_k - next, i64(S::K))), parity = step & 1;
    const Stage<S> full = empty.next();
    find_depths(tables, product, task, parity, next, thread_index);
    empty.await();
    const Step<S> loaded = {&tables, &product, empty, thread_index, parity, depth};
    if (depth > 0) m.start(loaded, arrays, scalars), n.start(loaded, arrays, scalars);
    commit_copies();
    NoLoads none;
    if (step >= 0) add_step<WarpTile<S>::UNROLLS != 0>(warp.product, a.in(full), b.in(full), none);
    if (depth > 0) m.finish(loaded), n.finish(loaded);
    empty = full;
  }
  add_last_slice(warp.product);
}
