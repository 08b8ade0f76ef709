// Loads the operands with so few instructions that they can go between the products.

typedef StreamedProduct<ARRAYS, kw_Operands> Streamed;

// What one block works on.
struct Job {
  int first[2];  // the first line of each side
  int batch, inner, outer;
  int split, first_k, end_k;
};

struct Tap {
  int offset;
  u32 place;
};

FUNCTION Tap tap_at(const WindowWalk& walk, u32 index, Tap tap) {
  UNROLL for (int a = 0; a <= STREAMED_AXES; ++a) {
    const u32 coordinate = a < STREAMED_AXES ? fast_divmod(index, walk.extents[a]) : index;
    tap.offset += coordinate * u32(walk.offsets[a]), tap.place += coordinate * walk.places[a];
  }
  return tap;
}

// A thread's part in loading one side. Its vectors are evenly spaced, unless they are windows.
template <class S, int SIDE>
struct Stream {
  typedef SideLoader<S, SIDE, false> KMajor;
  typedef SideLoader<S, SIDE, true> MnMajor;
  enum {
    COUNT = KMajor::COUNT,
    WHOLE = 16 / sizeof(T),
    IS_PAIRED = SIDE == 1 && kw_PRODUCTS > 1,
    HAS_WINDOWS = SIDE == 0 && !IS_LINEAR,
  };
  static_assert(S::THREADS >= KMajor::PER_LINE && S::THREADS >= MnMajor::PER_LINE &&
                    COUNT * S::THREADS == KMajor::LINES * KMajor::PER_LINE,
                "a thread's vectors have to be evenly spaced");

  const Streamed& layout;
  bool mn_major;
  const T* from;      // the next vector, or with windows the start of x
  i64 spacing, leap;  // from a vector to the thread's next, and to its place in the next step
  i64 jump;           // what the spacing gains from one half of a pair to the other
  u32 own;
  int lines, depth;  // how many of each exist from its first vector on
  Tap rows[HAS_WINDOWS ? COUNT : 1], tap;
  u32 k;
  kw::Vector<T, WHOLE> held[COUNT];  // what cannot be copied asynchronously

  FUNCTION Stream(const Streamed& layout, bool mn_major, Job job, u32 thread_index)
      : layout(layout), mn_major(mn_major) {
    const StreamedSide& side = layout.sides[SIDE];
    const Spot first = line_and_k(thread_index), next = line_and_k(S::THREADS);
    const int line = IS_PAIRED ? column_of<S>(first.line) : first.line;
    k = job.first_k + first.place;
    depth = job.end_k - int(k), lines = side.lines - job.first[SIDE] - line;
    own =
        mn_major ? MnMajor::of({}, thread_index).panel.own : KMajor::of({}, thread_index).panel.own;
    from = kw::settled((const T*)side.address + job.inner * side.batch_steps[0] +
                       job.outer * side.batch_steps[1]);
    if constexpr (HAS_WINDOWS) {
      UNROLL for (int i = 0; i < COUNT; ++i)
        rows[i] = tap_at(layout.windows.rows, job.first[0] + line + i * next.line,
                         {layout.windows.first_offset, layout.windows.first_place});
      return;
    }
    from += i64(job.first[SIDE] + line) * side.line_step + i64(int(k)) * side.k_step;
    spacing = i64(next.line) * side.line_step + i64(next.place) * side.k_step;
    leap = i64(S::K) * side.k_step - (COUNT - 1) * spacing;
    if (IS_PAIRED) {
      const i64 pair_step = layout.product.operands.pair_step;
      from += half_of<S>(first.line) * pair_step;
      jump = mn_major || COUNT == 1 ? 0 : pair_step - i64(S::COLUMNS) * side.line_step;
      leap -= jump;
    }
  }

  FUNCTION Spot line_and_k(u32 vector) const {
    const Spot across = MnMajor::spot(vector);
    return mn_major ? Spot{across.place, across.line} : KMajor::spot(vector);
  }

  template <class L>
  FUNCTION L loader(Stage<S> stage) const {
    return {{side_of<S, SIDE>(stage), stage.start + own, 0}};
  }

  // Loads the thread's vectors from `first` up to `end`, in pieces of N elements. Only single
  // elements need not be neighbours.
  template <int N>
  FUNCTION void load(Stage<S> stage, int first, int end) {
    const StreamedSide& side = layout.sides[SIDE];
    const i64 apart = N > 1 ? 1 : mn_major ? side.line_step : side.k_step;
    UNROLL for (int i = 0; i < COUNT; ++i) {
      if (i < first || i >= end) continue;
      const Spot step = line_and_k(i * S::THREADS);
      bool inside =
          ((IS_PAIRED ? column_of<S>(step.line) : step.line) < lines) & (step.place < depth);
      const T* source = from;
      if constexpr (HAS_WINDOWS) {
        if (i == 0) tap = tap_at(layout.windows.taps, k, {});
        const u32 place = rows[i].place + tap.place;
        inside &= ((~place | (place - layout.windows.sizes)) & layout.windows.top_bits) == 0;
        source += int(u32(rows[i].offset) + tap.offset);
      } else {
        from += i < COUNT - 1 ? spacing : leap;
        if (IS_PAIRED && i == COUNT / 2 - 1) from += jump;
      }
      if (is_held(N)) held[i] = {};
      UNROLL for (int j = 0; j < WHOLE; j += N, source += N * apart) {
        const bool exists = inside & (j == 0 || j < (mn_major ? lines : depth));
        if constexpr (!is_held(N)) {
          T* const to =
              mn_major ? loader<MnMajor>(stage).target(i) : loader<KMajor>(stage).target(i);
          copy_async<N * sizeof(T)>(to + j, source, exists);
        } else if constexpr (N == WHOLE) {
          if (exists) held[i] = load_aligned<N>(source);
        } else {
          if (exists) kw::place(held[i], j, load_aligned<1>(source));
        }
      }
    }
  }

  static constexpr __device__ bool is_held(int n) { return S::PAD > 0 || n * sizeof(T) < 4; }

  // The pieces that this side is loaded in, where it may be any.
  FUNCTION int piece() const {
    const int vector = layout.sides[SIDE].order.vector;
    return vector == WHOLE ? WHOLE : WHOLE == 8 && vector > 1 ? 2 : 1;
  }

  FUNCTION void load_any(Stage<S> stage) {
    if (piece() == WHOLE) return load<WHOLE>(stage, 0, COUNT);
    if constexpr (WHOLE == 8)
      if (piece() == 2) return load<2>(stage, 0, COUNT);
    load<1>(stage, 0, COUNT);
  }

  FUNCTION void finish(Stage<S> stage, int piece) {
    depth -= S::K, k += S::K;
    if (!is_held(piece)) return;
    mn_major ? loader<MnMajor>(stage).store_all(held) : loader<KMajor>(stage).store_all(held);
  }
};

// Both sides' loads, in pieces of PIECE elements, or if that is 0 in what each side allows. Past
// the end of K they give zeros.
template <class S, int PIECE>
struct Streams {
  enum { COUNT_M = Stream<S, 0>::COUNT, COUNT = COUNT_M + Stream<S, 1>::COUNT };
  Stream<S, 0> m;
  Stream<S, 1> n;
  Stage<S> stage;

  FUNCTION void load(int first, int end) {
    if constexpr (PIECE == 0) {
      m.load_any(stage), n.load_any(stage);
    } else {
      m.template load<PIECE>(stage, first, end);
      n.template load<PIECE>(stage, first - COUNT_M, end - COUNT_M);
    }
  }

  FUNCTION void finish() {
    m.finish(stage, PIECE ? PIECE : m.piece());
    n.finish(stage, PIECE ? PIECE : n.piece());
  }

  FUNCTION void advance() { commit_copies(), stage = stage.next(); }
};
