// Loads windows into Shared tiles.

struct Producer {
  GLOBAL u64* faults;
  u32 thread_index;
};

// A source for any strides.
template <class E, class W, bool TRANSPOSES>
struct WindowSource {
  W window;

  FUNCTION Located<E> locate(Spot own, Spot step) const {
    const int line = own.line + step.line, place = own.place + step.place;
    const int i = TRANSPOSES ? place : line, j = TRANSPOSES ? line : place;
    return {window.at(i, j), window.rows_inside().has(i) && window.columns_inside().has(j)};
  }
};

// For any window. Where it has no vectors, neighbouring threads go along the array's nearer axis.
template <int SHARERS, class P, class W>
KW_OUTLINED void copy_any(u32 thread_index, P to, W from) {
  typedef typename P::Element E;
  enum { MOST = P::LINES == 1 ? 1 : IS_NVIDIA ? 4 : 2 };  // AMD has few scalar registers left
  const WindowSource<E, W, false> source = {from};
  if (IS_NVIDIA && from.has_vectors(16 / sizeof(E))) {
    Loader<P, SHARERS>::of(to, thread_index).template copy<1>(source);
  } else if (P::LINES > 1 && abs(from.rows.offset(1)) < abs(from.column_stride)) {
    Loader<P, SHARERS, 1, true>::of(to, thread_index)
        .template copy<MOST>(WindowSource<E, W, true>{from});
  } else {
    Loader<P, SHARERS, 1>::of(to, thread_index).template copy<MOST>(source);
  }
}

template <int SHARERS, class P, class W>
FUNCTION void copy_window(u32 thread_index, P to, W from) {
  typedef typename P::Element E;
  typedef Loader<P, SHARERS> L;
  enum { DOWN = (L::BUSY - 1) / L::PER_LINE + 1 };  // from a thread's line to its next
  thread_index = per_lane(thread_index);  // or AMD spills what it keeps for every kind of window
  const u64 stride = from.rows.offset(1) * sizeof(E);
  if (!from.has_vectors(16 / sizeof(E)) || (from.row | from.column) < 0 || stride > ~0u / DOWN)
    return copy_any<SHARERS>(thread_index, to, from);
  const Spot own = L::spot(thread_index);
  const i64 column = from.column + own.place;
  const Strided<E> source = {
      (GLOBAL const char*)(from.matrix + column) + (from.row + own.line) * u32(stride),
      u32(stride) * DOWN, from.rows_inside().end - own.line, from.columns_inside().end - own.place};
  L::of(to, thread_index).template copy<8>(source);
}

template <bool MULTICAST, class E, int R, int C, class W>
FUNCTION void start_copy(LOCAL Producer& producer, Shared<E, R, C> to, W from) {
  copy_window<THREADS>(producer.thread_index,
                       typename SharedLayout<E, R, C>::Whole{to.memory, 0, 0}, from);
}

// In a gather few threads share a row, so that each works out few rows' addresses. They are at
// least four, which read two whole sectors at once, or two if the rows are short.
template <int R, int LEAST>
struct GatheredRow {
  enum {
    MOST = (THREADS & -THREADS) < LEAST ? 1 : (THREADS & -THREADS) / LEAST,
    AT_ONCE = (R & -R) < MOST ? (R & -R) : int(MOST),
    SLOTS = R / AT_ONCE,
    SHARERS = THREADS / AT_ONCE,
  };
  int slot, origin;

  FUNCTION operator int() const { return slot * AT_ONCE + origin; }
};

template <class E, int R, int C>
FUNCTION auto first_index(LOCAL Producer& producer, Shared<E, R, C>) {
  typedef GatheredRow<R, (C * sizeof(E) > 128 ? 4 : 2)> Index;
  return Index{0, int(producer.thread_index / Index::SHARERS)};
}

template <class E, int R, int C, int LEAST, class W>
FUNCTION void start_copy(LOCAL Producer& producer, SharedRow<E, R, C, LEAST> to, W from) {
  enum { SHARERS = GatheredRow<R, LEAST>::SHARERS };
  typedef Panel<E, 1, C, SharedLayout<E, R, C>::PAD> Line;
  const Line line = {to.memory, 0, Line::offset(to.row, 0)};
  copy_window<SHARERS>(producer.thread_index % SHARERS, line, from);
}
