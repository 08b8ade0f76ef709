// Fills a Panel from global memory. A source says where each vector is: its `locate(own, step)` is
// given the thread's first vector and the way from there, line after line.

template <class E>
struct Located {
  GLOBAL const E* pointer;
  bool is_inside;  // or else the vector is zeros
};

// A source whose lines are evenly spaced, so that a vector costs an addition and a comparison.
template <class E>
struct Strided {
  GLOBAL const char* from;
  u32 spacing;        // in bytes, from one of the thread's lines to its next
  int lines, places;  // how many are inside, from the thread's first vector on

  FUNCTION Located<E> locate(Spot, Spot step) {
    if (step.line > 0 && step.place == 0) from += spacing;
    return {(GLOBAL const E*)from + step.place, bool((step.line < lines) & (step.place < places))};
  }
};

constexpr int round_down_to_power(int n) {
  while (n & (n - 1)) n &= n - 1;
  return n;
}

// One of SHARERS threads that load a panel in vectors of N elements. If it TRANSPOSES, the source's
// lines run across the panel's. The swizzle needs powers of two, so some threads may be idle.
template <class P, int SHARERS, int N = 16 / sizeof(typename P::Element), bool TRANSPOSES = false>
struct Loader {
  typedef typename P::Element E;
  enum {
    LINES = TRANSPOSES ? int(P::WIDTH) : int(P::LINES),
    WIDTH = TRANSPOSES ? int(P::LINES) : int(P::WIDTH),
    BUSY = round_down_to_power(SHARERS),
    PER_LINE = round_down_to_power(WIDTH / N * 2 - 1),
    COUNT = (LINES * PER_LINE + BUSY - 1) / BUSY,  // of each thread's vectors
    BYTES = N * sizeof(E),
    IS_ASYNC = HAS_ASYNC_COPY && BYTES >= 4 && !(TRANSPOSES && N > 1),
  };
  P panel;
  u32 thread_index;

  // Where a vector is in the source. A thread's i-th is at spot(thread_index) + spot(i * BUSY).
  static FUNCTION Spot spot(u32 vector) {
    return {int(vector / PER_LINE), int(vector % PER_LINE * N)};
  }

  static FUNCTION Loader of(P panel, u32 thread_index) {
    const Spot own = spot(thread_index);
    panel.own += TRANSPOSES ? P::offset(own.place, own.line) : P::offset(own.line, own.place);
    return {panel, thread_index};
  }

  FUNCTION bool has(int i) const {
    const Spot own = spot(thread_index), step = spot(i * BUSY);
    return (BUSY == SHARERS || thread_index < BUSY) &&
           (PER_LINE * N == WIDTH || own.place + step.place < WIDTH) &&
           (LINES * PER_LINE % BUSY == 0 || own.line + step.line < LINES);
  }

  FUNCTION SHARED E* target(int i, int j = 0) const {
    const Spot step = spot(i * BUSY);
    return TRANSPOSES ? panel.at(step.place + j, step.line) : panel.at(step.line, step.place + j);
  }

  template <class Source>
  FUNCTION Vector<E, N> fetch(LOCAL Source& source, int i) const {
    Vector<E, N> vector = {};
    if (!has(i)) return vector;
    const Located<E> from = source.locate(spot(thread_index), spot(i * BUSY));
    if (from.is_inside) vector = load_aligned<N>(from.pointer);
    return vector;
  }

  // As bits, since Metal cannot assign a struct from one address space to another.
  FUNCTION void store(int i, Vector<E, N> vector) const {
    enum { EACH = TRANSPOSES ? sizeof(E) : int(BYTES), WORDS = (EACH + 3) / 4 };
    UNROLL for (int j = 0; j < BYTES / EACH && has(i); ++j) {
      Words<WORDS> words;
      UNROLL for (int w = 0; w < WORDS; ++w)
        words.word[w] = TRANSPOSES ? slice(vector, j).word[w] : vector.word[w];
      if (EACH == 1) *(SHARED u8*)target(i, j) = u8(words.word[0]);
      if (EACH == 2) *(SHARED u16*)target(i, j) = u16(words.word[0]);
      if (EACH >= 4) *(SHARED Words<WORDS>*)target(i, j) = words;
    }
  }

  FUNCTION void store_all(LOCAL const Vector<E, N>* vectors) const {
    UNROLL for (int i = 0; i < COUNT; ++i)
      store(i, vectors[i]);
  }

  // Copies all of the thread's vectors. It locates up to MOST before it writes any, since the
  // compiler would not move a read above a write.
  template <int MOST, class Source>
  FUNCTION void copy(Source source) const {
    enum { ROUNDS = (COUNT + MOST - 1) / MOST, AT_ONCE = (COUNT + ROUNDS - 1) / ROUNDS };
    NO_UNROLL for (int first = 0; first < COUNT; first += AT_ONCE) {
      const int count = COUNT % AT_ONCE ? COUNT - first : int(AT_ONCE);
      Located<E> from[AT_ONCE] = {};
      Vector<E, N> held[AT_ONCE] = {};
      UNROLL for (int i = 0; i < AT_ONCE; ++i) {
        if (IS_ASYNC && i < count && has(first + i))
          from[i] = source.locate(spot(thread_index), spot((first + i) * BUSY));
        if (!IS_ASYNC && i < count) held[i] = fetch(source, first + i);
      }
      UNROLL for (int i = 0; i < AT_ONCE; ++i) {
        if (IS_ASYNC && i < count && has(first + i))
          copy_async<IS_ASYNC ? int(BYTES) : 4>(target(first + i), from[i].pointer,
                                                from[i].is_inside);
        if (!IS_ASYNC && i < count) store(first + i, held[i]);
      }
    }
  }
};
