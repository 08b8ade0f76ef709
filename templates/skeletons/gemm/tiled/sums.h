// Takes a tile's sums to the epilogue. They pass through shared memory, a band of M at a time, so
// that threads can go along the results' grain and the epilogue is compiled once.

// At 64 lanes, the constants of f64's functions leave no scalar registers for a second loop.
enum { SUMS_AT_ONCE = WARP == 64 && kw::DTypeTraits<acc>::IS_F64 ? 1 : VECTOR < 4 ? VECTOR : 4 };

template <class S>
struct Band {
  enum { M = S::M / S::BANDS, PITCH_ALONG_N = S::N + 8, PITCH_ALONG_M = M + 4 };
};

template <int RUN, class S>
FUNCTION void write_runs(SHARED acc* band, LOCAL const WarpTile<S>& warp, int m_step, int n_step) {
  typedef Matrix<T> X;
  band += X::row(warp.lane, 0) * m_step +
          (warp.n * WarpTile<S>::N * 16 + X::column(warp.lane, 0)) * n_step;
  UNROLL for (int i = 0; i < WarpTile<S>::M * X::ROWS; ++i) {
    UNROLL for (int j = 0; j < WarpTile<S>::N * X::COLUMNS; j += RUN) {
      const int m = i / X::ROWS * 16 + X::row(0, i % X::ROWS),
                n = j / X::COLUMNS * 16 + X::column(0, j % X::COLUMNS);
      kw::AlignedArray<acc, RUN> run;
      UNROLL for (int e = 0; e < RUN; ++e)
        run.of[e] =
            warp.product.sums[i / X::ROWS][j / X::COLUMNS].of[i % X::ROWS][j % X::COLUMNS + e];
      *(SHARED kw::AlignedArray<acc, RUN>*)(band + m * m_step + n * n_step) = run;
    }
  }
}

// The plain unit's sums go one at a time. Were they stored as vectors, each would have to be in the
// same bank of registers as its operand.
template <class S>
FUNCTION void write_band(SHARED acc* band, LOCAL const WarpTile<S>& warp, bool along_n) {
  typedef Matrix<T> X;
  enum {
    MOST = X::IS_HARDWARE ? 16 / sizeof(acc) : 1,
    RUN = int(X::RUN) < MOST ? int(X::RUN) : int(MOST)
  };
  if (RUN > 1 && along_n) return write_runs<RUN>(band, warp, Band<S>::PITCH_ALONG_N, 1);
  if (RUN > 1) return write_runs<1>(band, warp, 1, Band<S>::PITCH_ALONG_M);
  write_runs<1>(band, warp, along_n ? int(Band<S>::PITCH_ALONG_N) : 1,
                along_n ? 1 : int(Band<S>::PITCH_ALONG_M));
}

FUNCTION Offsets<ARRAYS> result_at(PARAMETER Problem& product, Offsets<ARRAYS> batch, i64 row,
                                   i64 column) {
  return advance(batch, product.column_step, column) + locate(product.rows, row);
}

// Adds up what the warps that share the depth have left at one place of a band.
template <class S, int N>
FUNCTION Values<acc, N> read_band(SHARED const acc* from) {
  Values<acc, N> sums = {};
  UNROLL for (int k = 0; k < S::WARPS_K; ++k) {
    const kw::AlignedArray<acc, N> run =
        *(SHARED const kw::AlignedArray<acc, N>*)(from + k * S::BAND_ELEMENTS);
    UNROLL for (int j = 0; j < N; ++j)
      sums.of[j] = k ? sums.of[j] + run.of[j] : run.of[j];
  }
  return sums;
}

// Where warps share the depth, each sum is paired with itself, so that their total fits too.
template <class S>
FUNCTION bool has_doubts(LOCAL const WarpTile<S>& warp) {
  typedef Matrix<T> X;
  enum { EACH = X::ROWS * X::COLUMNS, STEP = S::WARPS_K > 1 ? 1 : 2 };
  kw_careful::Doubts doubts = {};
  UNROLL for (int piece = 0; piece < WarpTile<S>::M * WarpTile<S>::N; ++piece) {
    LOCAL const MatrixC<T>& sums =
        warp.product.sums[piece / WarpTile<S>::N][piece % WarpTile<S>::N];
    UNROLL for (int i = 0, j = STEP - 1; j < EACH; i += STEP, j += STEP)
      doubts.add(i / STEP, sums.of[i / X::COLUMNS][i % X::COLUMNS],
                 sums.of[j / X::COLUMNS][j % X::COLUMNS]);
  }
  return doubts.any();
}

// The second path: replaces a band's sums by their scaled products.
template <class S>
FUNCTION void mend_band(SHARED acc* band, int first_m, bool along_n, SHARED const Task& task,
                        Arrays arrays, PARAMETER Scalars& scalars, PARAMETER Tiled& layout,
                        u32 thread_index) {
  NO_UNROLL for (int i = thread_index; i < Band<S>::M * S::N; i += S::THREADS) {
    const int m = i / S::N, n = i % S::N;
    if (first_m + m >= task.count[0] || column_of<S>(n) >= task.count[1]) continue;
    SHARED acc* const place =
        band + (along_n ? m * Band<S>::PITCH_ALONG_N + n : n * Band<S>::PITCH_ALONG_M + m);
    const i64 own_m = task.first[0] + first_m + m, own_n = task.first[1] + column_of<S>(n);
    *place = kw_careful::element(read_band<S, 1>(place).of[0], arrays, scalars, layout.product,
                                 Offsets<ARRAYS>(task.batch), task.swapped ? own_n : own_m,
                                 task.swapped ? own_m : own_n, half_of<S>(n));
    UNROLL for (int k = 1; k < S::WARPS_K; ++k)
      place[k * S::BAND_ELEMENTS] = 0;
  }
  barrier();
}

// Finishes the band that starts at `first_m`, or leaves it in `partials`. Its lines run along the
// results' grain, and a thread takes the same N places of several lines.
template <class S, int N>
FUNCTION void finish_band(SHARED const acc* band, acc scale, int first_m, bool along_n, Task task,
                          Arrays arrays, GLOBAL acc* partials, PARAMETER Scalars& scalars,
                          PARAMETER Tiled& layout, u32 thread_index) {
  enum {
    TEAM_N = S::COLUMNS / N < S::THREADS ? S::COLUMNS / N : int(S::THREADS),
    TEAM_M = Band<S>::M / N < S::THREADS ? Band<S>::M / N : int(S::THREADS),
    LONGEST = int(S::COLUMNS) > Band<S>::M ? int(S::COLUMNS) : int(Band<S>::M),
    TURNS = (LONGEST / N + S::THREADS - 1) / S::THREADS,  // along a line
  };
  PARAMETER Problem& product = layout.product;
  const bool across = product.epilogue.mn_major;
  const int count_m = min(task.count[0] - first_m, int(Band<S>::M));
  const int lines = along_n ? count_m : task.count[1], places = along_n ? task.count[1] : count_m;
  const i64 first_line = along_n ? task.first[0] + first_m : task.first[1];
  const i64 first_place = along_n ? task.first[1] : task.first[0] + first_m;
  const int pitch = along_n ? int(Band<S>::PITCH_ALONG_N) : int(Band<S>::PITCH_ALONG_M);
  const int team = along_n ? int(TEAM_N) : int(TEAM_M),
            teams = along_n ? S::THREADS / TEAM_N : S::THREADS / TEAM_M;
  const int own_line = along_n ? thread_index / TEAM_N : thread_index / TEAM_M;
  const bool is_even = bool(STEPS_THROUGH_RESULTS) && (across || product.rows.rank == 1);
  const Offsets<ARRAYS> none = {};
  const Offsets<ARRAYS> step =
      advance(none, across ? product.column_step : product.rows.strides[0], teams);
  kw::BroadcastAccess<ARRAYS> run = kw_epilogue_access(product, none);

  NO_UNROLL for (int turn = 0; turn < TURNS; ++turn) {
    const int place = ((thread_index & (team - 1)) + turn * team) * N;
    if (place >= places) return;
    const i64 fast = first_place + place;
    NO_UNROLL for (int line = own_line; line < lines; line += teams) {
      Values<acc, N * kw_PRODUCTS> sums;
      UNROLL for (int which = 0; which < kw_PRODUCTS; ++which) {
        const int start = which * S::COLUMNS * (along_n ? 1 : pitch);
        const Values<acc, N> own = read_band<S, N>(band + line * pitch + place + start);
        UNROLL for (int j = 0; j < N; ++j)
          sums.of[which * N + j] = own.of[j];
      }
      const i64 slow = first_line + line;
      if (layout.splits > 1) {
        GLOBAL acc* to =
            partials + task.matrix * layout.batch.size + slow * layout.line.size + fast;
        UNROLL for (int which = 0; which < kw_PRODUCTS; ++which) {
          Values<acc, N> own;
          UNROLL for (int j = 0; j < N; ++j)
            own.of[j] = sums.of[which * N + j];
          store_aligned<N>(to, rounded(to, own));
          if (which + 1 < kw_PRODUCTS)
            to += layout.splits * product.batches.count * layout.batch.size;
        }
        continue;
      }
      if (is_even && line != own_line) {
        run.at = run.at + step;
      } else {
        run.at = result_at(product, task.batch, across ? fast : slow, across ? slow : fast);
      }
      finish(kw_careful::times(sums, scale), arrays, scalars, run);
    }
  }
}

template <class S>
FUNCTION void finish_tile(LOCAL const WarpTile<S>& warp, Arrays arrays, GLOBAL acc* partials,
                          PARAMETER Scalars& scalars, PARAMETER Tiled& layout,
                          SHARED Tables<S>& tables, SHARED acc* band, u32 thread_index) {
  PARAMETER kw::MajorOrder& order = layout.product.epilogue;
  if (kw_careful::MAY_LEAVE_RANGE) arrays = kw_careful::with_operands_per_lane(arrays);
  if (kw_careful::MAY_LEAVE_RANGE && has_doubts(warp)) atomic_or(&tables.has_doubts, 1u);
  barrier();
  const bool mends = kw_careful::MAY_LEAVE_RANGE && layout.splits == 1 &&
                     (tables.has_doubts || kw_careful::may_underflow(scalars));
  const acc scale = mends ? 1 : kw_careful::scale_of(scalars);
  const Task task = tables.task;
  const bool along_n = bool(order.mn_major) == (bool(S::MAY_SWAP) && layout.swapped);
  NO_UNROLL for (int first_m = 0; first_m < task.count[0]; first_m += Band<S>::M) {
    if (first_m > 0) barrier();
    if (first_m == warp.m * Band<S>::M) write_band(band + warp.k * S::BAND_ELEMENTS, warp, along_n);
    barrier();
    if (mends)
      mend_band<S>(band, first_m, along_n, tables.task, arrays, scalars, layout, thread_index);
    if (SUMS_AT_ONCE > 1 && order.vector >= SUMS_AT_ONCE) {
      finish_band<S, SUMS_AT_ONCE>(band, scale, first_m, along_n, task, arrays, partials, scalars,
                                   layout, thread_index);
    } else {
      finish_band<S, 1>(band, scale, first_m, along_n, task, arrays, partials, scalars, layout,
                        thread_index);
    }
  }
}

// Split-K's reduction: adds up one element's partials, in order, and applies the epilogue.
FUNCTION void finish_splits(i64 index, Arrays arrays, GLOBAL const acc* partials,
                            PARAMETER Scalars& scalars, PARAMETER Tiled& layout) {
  enum { AT_ONCE = 8 };
  PARAMETER Problem& product = layout.product;
  const i64 count = product.batches.count * layout.batch.size;
  if (index >= count) return;
  Values<acc, kw_PRODUCTS> sum = {};
  UNROLL for (int which = 0; which < kw_PRODUCTS; ++which, partials += layout.splits * count) {
    NO_UNROLL for (int first = 0; first < layout.splits; first += AT_ONCE) {
      acc terms[AT_ONCE];
      UNROLL for (int i = 0; i < AT_ONCE; ++i)
        terms[i] = first + i < layout.splits ? partials[(first + i) * count + index] : 0;
      UNROLL for (int i = 0; i < AT_ONCE; ++i)
        sum.of[which] += terms[i];
    }
  }
  const i64 batch = divide(index, layout.batch);
  index -= batch * layout.batch.size;
  const i64 slow = divide(index, layout.line), fast = index - slow * layout.line.size;
  const bool across = product.epilogue.mn_major;
  const i64 row = across ? fast : slow, column = across ? slow : fast;
  const Offsets<ARRAYS> origin = locate(product.batches, batch);
  UNROLL for (int which = 0; which < kw_PRODUCTS; ++which) {
    if (kw_careful::is_doubtful(sum.of[which], scalars))
      sum.of[which] =
          kw_careful::element(sum.of[which], arrays, scalars, product, origin, row, column, which);
    else
      sum.of[which] *= kw_careful::scale_of(scalars);
  }
  finish(sum, arrays, scalars, kw::aligned_access(result_at(product, origin, row, column)));
}
