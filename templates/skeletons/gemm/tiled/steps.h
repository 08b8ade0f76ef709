// Multiplies a step that is in shared memory.

// A warp's part of a tile, in the matrix unit's 16 x 16 pieces. It takes a step in slices.
template <class S>
struct Part {
  enum {
    M = S::M / S::WARPS_M / 16,
    N = S::N / S::WARPS_N / 16,
    ONE_K = S::PAD > 0,
    K = ONE_K ? 1 : int(Matrix<T>::K),
    SLICES = S::K / S::WARPS_K / K,
  };
  MatrixC<T> sums[M][N];
  int lane, m, n, k;  // the last three number the warp along each axis

  static FUNCTION Part of(u32 thread_index) {
    const u32 warp = thread_index / WARP, rest = warp / S::WARPS_M;
    return {{},
            int(thread_index % WARP),
            int(warp % S::WARPS_M),
            int(rest % S::WARPS_N),
            int(rest / S::WARPS_N)};
  }
};

template <class S, bool ONE_K = Part<S>::ONE_K>
struct Slice {
  Fragment<T, false, sizeof(T), ONE_K> a[Part<S>::M];
  Fragment<T, true, sizeof(T), ONE_K> b[Part<S>::N];
};

// Reads a lane's fragments of one side.
template <class S, int SIDE>
struct Reader {
  enum { COUNT = SIDE ? int(Part<S>::N) : int(Part<S>::M), K = Part<S>::K };
  typedef Fragment<T, SIDE == 1, sizeof(T), Part<S>::ONE_K> F;
  bool across;
  u32 own;

  template <bool K_FASTEST>
  static FUNCTION u32 offset_of(LOCAL const Part<S>& part) {
    const F any = {};
    const Spot spot = first_spot<K_FASTEST>(any, part.lane);
    const int line = (SIDE ? part.n : part.m) * COUNT * 16, k = part.k * Part<S>::SLICES * K;
    return Panel<S, SIDE, K_FASTEST>::offset(spot.line + (K_FASTEST ? line : k),
                                             spot.place + (K_FASTEST ? k : line));
  }

  static FUNCTION Reader of(LOCAL const Part<S>& part, bool across) {
    const u32 own = S::PAD || across ? offset_of<false>(part) : offset_of<true>(part);
    // After a shuffle the compiler keeps it. Otherwise it works it out again for every slice.
    return {S::PAD || across, shuffle(own, part.lane)};
  }

  template <bool K_FASTEST>
  FUNCTION void read_as(LOCAL F* fragments, Stage stage, int slice) const {
    typedef Panel<S, SIDE, K_FASTEST> P;
    UNROLL for (int i = 0; i < COUNT; ++i) {
      const P panel = {stage.memory, stage.start + own,
                       K_FASTEST ? P::offset(16 * i, slice * K) : P::offset(slice * K, 16 * i)};
      load_fragment<K_FASTEST>(fragments[i], panel, 0);
    }
  }

  FUNCTION void read(LOCAL F* fragments, Stage stage, int slice) const {
    if (across) return read_as<false>(fragments, stage, slice);
    read_as<true>(fragments, stage, slice);
  }
};

// Adds a slice's products to the part's pieces at `j` along N.
template <class S>
FUNCTION void add_products(LOCAL Part<S>& part, LOCAL const Slice<S, false>& slice, int j) {
  UNROLL for (int i = 0; i < Part<S>::M; ++i)
    multiply_add(part.sums[i][j], slice.a[i], slice.b[j]);
}

// It goes down one column and up the next, so each product has a factor of the one before.
template <class S>
FUNCTION void add_products(LOCAL Part<S>& part, LOCAL const Slice<S, true>& slice, int j) {
  enum { ROWS = Matrix<T>::ROWS, HEIGHT = Part<S>::M * ROWS };
  UNROLL for (int c = 0; c < Matrix<T>::COLUMNS; ++c) {
    UNROLL for (int down = 0; down < HEIGHT; ++down) {
      const int r = c % 2 ? HEIGHT - 1 - down : down;
      part.sums[r / ROWS][j].of[r % ROWS][c] +=
          slice.a[r / ROWS].of[r % ROWS][0] * slice.b[j].of[c][0];
    }
  }
}

// Waits for the oldest step that is on its way, which has `stages` - 2 behind it.
template <class S>
FUNCTION void await_step(int stages) {
  if (S::MOST_STAGES >= 8 && stages >= 8) {
    await_copies<6>();
  } else if (S::MOST_STAGES >= 6 && stages >= 6) {
    await_copies<4>();
  } else if (S::MOST_STAGES >= 4 && stages >= 4) {
    await_copies<2>();
  } else if (S::MOST_STAGES >= 3 && stages >= 3) {
    await_copies<1>();
  } else {
    await_copies<0>();
  }
  barrier();
}

template <class S>
struct Multiplier {
  enum {
    // Where registers allow, a slice is multiplied while the next is read, also across a barrier.
    LAGS = bool(HAS_ASYNC_COPY) && (bool(Matrix<T>::IS_HARDWARE) || bool(Part<S>::ONE_K)) &&
        Part<S>::SLICES % 2 == 0,
  };
  Reader<S, 0> m;
  Reader<S, 1> n;
  Slice<S> slices[1 + LAGS];

  static FUNCTION Multiplier of(LOCAL const Part<S>& part, bool across_m, bool across_n) {
    return {Reader<S, 0>::of(part, across_m), Reader<S, 1>::of(part, across_n), {}};
  }
};

struct NoLoads {
  FUNCTION void issue(int, int) {}
};

// A step goes in turns, and `loads.issue(turn, turns)` comes after each.
template <class S, class Loads>
FUNCTION void add_slice(LOCAL Part<S>& part, LOCAL Multiplier<S>& multiplier, Stage stage, int i,
                        LOCAL Loads& loads) {
  enum { LAGS = Multiplier<S>::LAGS, N = Part<S>::N };
  multiplier.m.read(multiplier.slices[i % 2 * LAGS].a, stage, i);
  multiplier.n.read(multiplier.slices[i % 2 * LAGS].b, stage, i);
  UNROLL for (int j = 0; j < N; ++j) {
    add_products(part, multiplier.slices[(i + 1) % 2 * LAGS], j);
    loads.issue(i * N + j, Part<S>::SLICES * N);
  }
}

template <class S, class Loads>
FUNCTION void add_step(LOCAL Part<S>& part, LOCAL Multiplier<S>& multiplier, Stage stage,
                       LOCAL Loads& loads) {
  if (bool(Multiplier<S>::LAGS) || bool(Matrix<T>::IS_HARDWARE)) {
    UNROLL for (int i = 0; i < Part<S>::SLICES; ++i)
      add_slice(part, multiplier, stage, i, loads);
  } else {
    // Unrolled, the plain unit's slices would be read first, into more registers than exist.
    NoLoads none;
    loads.issue(0, 1);
    NO_UNROLL for (int i = 0; i < Part<S>::SLICES; ++i)
      add_slice(part, multiplier, stage, i, none);
  }
}

template <class S>
FUNCTION void add_last_slice(LOCAL Part<S>& part, LOCAL Multiplier<S>& multiplier) {
  enum { LAGS = Multiplier<S>::LAGS };
  UNROLL for (int j = 0; j < Part<S>::N * LAGS; ++j)
    add_products(part, multiplier.slices[LAGS], j);
}
