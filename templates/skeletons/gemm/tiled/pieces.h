// How threads share a side of a step, which they load N elements at a time: ACROSS the depth, or
// along it.
template <class S, int SIDE, bool ACROSS, int N = 16 / sizeof(T)>
struct Pieces {
  typedef Panel<S, SIDE, !ACROSS> AsLoaded;
  typedef Panel<S, SIDE, !ACROSS && !S::PAD> AsKept;
  enum {
    PER_LINE = AsLoaded::WIDTH / N,
    TOTAL = AsLoaded::LINES * S::K / N,
    COUNT = (TOTAL + S::THREADS - 1) / S::THREADS,  // of each thread
    TURNS = S::PAD > 0 && !ACROSS,                  // on the way into shared memory
    SIDE_NUMBER = SIDE,
  };

  static FUNCTION bool exists(u32 thread_index) {
    return int(TOTAL) >= S::THREADS || thread_index < TOTAL;
  }
  static FUNCTION int slow(u32 thread_index, u32 i) {
    return thread_index / PER_LINE + i * S::THREADS / PER_LINE;
  }
  static FUNCTION int fast(u32 thread_index, u32 i) {
    return (thread_index % PER_LINE + i * S::THREADS % PER_LINE) * N;
  }
  static FUNCTION int line(u32 thread_index, u32 i) {
    return ACROSS ? fast(thread_index, i) : slow(thread_index, i);
  }
  static FUNCTION int k(u32 thread_index, u32 i) {
    return ACROSS ? slow(thread_index, i) : fast(thread_index, i);
  }

  // Where a thread's first piece goes in a stage, and from that where element j of piece i does.
  static FUNCTION u32 own(u32 thread_index) {
    const int line = slow(thread_index, 0), place = fast(thread_index, 0);
    return TURNS ? AsKept::offset(place, line) : AsKept::offset(line, place);
  }
  static FUNCTION SHARED T* target(Stage stage, u32 own, int i, int j = 0) {
    const AsKept panel = {stage.memory, stage.start + own, 0};
    return TURNS ? panel.at(fast(0, i) + j, slow(0, i)) : panel.at(slow(0, i), fast(0, i));
  }
};

template <int N>
FUNCTION void store_shared(SHARED T* to, kw::Vector<T, N> pack) {
  if (N * sizeof(T) == 2) {
    *(SHARED u16*)to = u16(pack.word[0]);
    return;
  }
  Words<sizeof(pack) / 4> words;
  UNROLL for (int w = 0; w < int(sizeof(pack) / 4); ++w)
    words.word[w] = pack.word[w];
  *(SHARED Words<sizeof(pack) / 4>*)to = words;
}

template <class P, int N>
FUNCTION void store_piece(Stage stage, u32 own, int i, kw::Vector<T, N> pack) {
  if (!P::TURNS) return store_shared(P::target(stage, own, i), pack);
  UNROLL for (int j = 0; j < N; ++j)
    store_shared(P::target(stage, own, i, j), slice(pack, j));
}
