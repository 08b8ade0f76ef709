// A warp's product on its matrix unit: mma.sync, MFMA, WMMA, simdgroup_matrix or plain
// multiply-adds. It goes along K in slices, each of which is one instruction deep.

// Reads a lane's fragments F of an operand in the panel P. A warp's fragments are SPACING apart.
template <class F, class P, bool K_MAJOR, int SPACING = 16>
struct PanelReader {
  P panel;

  static FUNCTION u32 offset(int line, int k) {
    return K_MAJOR ? P::offset(line, k) : P::offset(k, line);
  }

  // The panel's `own`, for a warp that starts at this line and k.
  static FUNCTION u32 own_offset(int lane, int line, int k) {
    const F any = {};
    const Spot spot = first_spot<K_MAJOR>(any, lane);
    return offset(line + (K_MAJOR ? spot.line : spot.place),
                  k + (K_MAJOR ? spot.place : spot.line));
  }

  FUNCTION void read(LOCAL F* fragments, int first, int end, int k) const {
    UNROLL for (int i = first; i < end; ++i) {
      const P part = {panel.memory, panel.own, offset(SPACING * i, k)};
      load_fragment<K_MAJOR>(fragments[i], part, 0);
    }
  }
};

// A product also issues the COUNT loads of a later step, which `load(first, end)` starts. They go
// between its instructions, since a burst of them would stall every warp.
struct NoLoads {
  enum { COUNT = 0 };
  FUNCTION void load(int, int) {}
};

// M x N fragments of accumulators, and steps that are DEPTH long. The reads of B run AHEAD
// fragments before their products. If it LAGS, a whole slice is read while the one before is
// multiplied, also across a barrier. ONE_K is as in Fragment.
template <class E, int M_, int N_, int DEPTH, int AHEAD_, bool LAGS_ = false, bool ONE_K = false>
struct WarpProduct {
  enum { M = M_, N = N_, K = ONE_K ? 1 : int(Matrix<E>::K), SLICES = DEPTH / K };
  enum { AHEAD = AHEAD_ < N_ ? AHEAD_ : N_, LAGS = LAGS_ };
  typedef Fragment<E, false, sizeof(E), ONE_K> A;
  typedef Fragment<E, true, sizeof(E), ONE_K> B;
  MatrixC<E> sums[M][N];
  A a[1 + LAGS][M];
  B b[1 + LAGS][N];
};

template <class P, class E, int BYTES>
FUNCTION void add_column(LOCAL P& product, LOCAL const Fragment<E, false, BYTES>* a,
                         LOCAL const typename P::B& b, int j) {
  UNROLL for (int i = 0; i < P::M; ++i)
    multiply_add(product.sums[i][j], a[i], b);
}

// It goes down one column and up the next, so each product has an operand of the one before.
template <class P, class E, int BYTES>
FUNCTION void add_column(LOCAL P& product, LOCAL const Fragment<E, false, BYTES, true>* a,
                         LOCAL const typename P::B& b, int j) {
  enum { ROWS = Matrix<E>::ROWS };
  UNROLL for (int c = 0; c < Matrix<E>::COLUMNS; ++c) {
    UNROLL for (int down = 0; down < P::M * ROWS; ++down) {
      const int r = c % 2 ? P::M * ROWS - 1 - down : down;
      product.sums[r / ROWS][j].of[r % ROWS][c] += a[r / ROWS].of[r % ROWS][0] * b.of[c][0];
    }
  }
}

// The last quarter of a step has no loads, so that those have time to arrive.
template <class P, class A, class B, class Loads>
FUNCTION void add_slice(LOCAL P& product, A a, B b, int slice, LOCAL Loads& loads) {
  enum { N = P::N, BUSY = (3 * P::SLICES * N + 3) / 4, COUNT = Loads::COUNT };
  const int filled = slice % 2 * P::LAGS, used = (slice + 1) % 2 * P::LAGS, k = slice * P::K;
  a.read(product.a[filled], 0, P::M, k);
  b.read(product.b[filled], 0, P::AHEAD, k);
  UNROLL for (int j = 0; j < N; ++j) {
    if (j + P::AHEAD < N) b.read(product.b[filled], j + P::AHEAD, j + P::AHEAD + 1, k);
    add_column(product, product.a[used], product.b[used][j], j);
    const int turn = slice * N + j;
    loads.load((turn * COUNT + BUSY - 1) / BUSY, ((turn + 1) * COUNT + BUSY - 1) / BUSY);
  }
}

// A step that is not unrolled takes fewer registers.
template <bool UNROLLS, class P, class A, class B, class Loads>
FUNCTION void add_step(LOCAL P& product, A a, B b, LOCAL Loads& loads) {
  if (UNROLLS) {
    UNROLL for (int slice = 0; slice < P::SLICES; ++slice)
      add_slice(product, a, b, slice, loads);
  } else {
    NoLoads none;
    loads.load(0, Loads::COUNT);
    NO_UNROLL for (int slice = 0; slice < P::SLICES; ++slice)
      add_slice(product, a, b, slice, none);
  }
}

template <class P>
FUNCTION void add_last_slice(LOCAL P& product) {
  UNROLL for (int j = 0; j < P::N * P::LAGS; ++j)
    add_column(product, product.a[P::LAGS], product.b[P::LAGS][j], j);
}
