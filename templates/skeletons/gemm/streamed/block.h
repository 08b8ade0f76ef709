// What one block of a streamed kernel does.

// A tile's sums pass through shared memory a band of M at a time, as in tiled/sums.h. A thread
// takes RUN places of a line, so that even the smallest tile keeps all threads busy.
template <class S>
struct StreamedBand {
  enum {
    M = Band<S>::M,
    EACH = M * S::COLUMNS / S::THREADS,
    RUN = EACH > VECTOR ? int(VECTOR)
    : EACH > 0          ? int(EACH)
                        : 1,
  };
  Finisher<RUN> finisher;
  int members, first_line, first_place;

  FUNCTION void start(const Streamed& layout, Job job, int first_m, u32 thread_index) {
    const bool along_n = layout.along_n;
    members = along_n ? S::COLUMNS / RUN : M / RUN;
    first_line = along_n ? job.first[0] + first_m : job.first[1];
    first_place = along_n ? job.first[1] : job.first[0] + first_m;
    finisher.batch = job.batch;
    finisher.line =
        first_line + (along_n ? thread_index / (S::COLUMNS / RUN) : thread_index / (M / RUN));
    finisher.start(first_place, thread_index & (members - 1), members, layout.results.splits == 1);
  }

  FUNCTION void finish(const Streamed& layout, Job job, const acc* band, acc* partials) {
    const ResultLines<ARRAYS>& results = layout.results;
    const bool along_n = layout.along_n;
    const int pitch = along_n ? int(Band<S>::PITCH_ALONG_N) : int(Band<S>::PITCH_ALONG_M);
    const int gap = along_n ? S::THREADS / (S::COLUMNS / RUN) : S::THREADS / (M / RUN);
    const int end = min(first_line + (along_n ? int(M) : int(S::COLUMNS)), results.lines);
    if (finisher.line >= end || !finisher.exists()) return;
    band += (finisher.line - first_line) * pitch + finisher.place - first_place;
    NO_UNROLL for (;; band += gap * pitch) {
      Values<acc, RUN * kw_PRODUCTS> sums;
      UNROLL for (int which = 0; which < kw_PRODUCTS; ++which)
        finisher.template add<S::WARPS_K, S::BAND_ELEMENTS>(
            sums.of + which * RUN, band + which * S::COLUMNS * (along_n ? 1 : pitch));
      if (results.splits == 1) finisher.finish(sums, layout.product);
      UNROLL for (int which = 0; which < kw_PRODUCTS && results.splits > 1; ++which) {
        acc* const to = partials + (which * results.splits + job.split) * results.split_step +
                        finisher.partial();
        store_aligned<RUN>(to, rounded(to, *(Values<acc, RUN>*)(sums.of + which * RUN)));
      }
      if (EACH <= RUN || finisher.line + gap >= end) return;
      finisher.move(gap);
    }
  }
};

template <int N>
struct Piece {
  enum { VALUE = N };
};

// `meanwhile` runs while the first loads are on their way.
template <class S, int PIECE, class Work>
FUNCTION void stream_steps(WarpTile<S>& warp, const Streamed& layout, Job job, bool mn_major_m,
                           bool mn_major_n, Stage<S> stage, u32 thread_index, Work meanwhile) {
  Streams<S, PIECE> streams = {
      {layout, mn_major_m, job, thread_index}, {layout, mn_major_n, job, thread_index}, stage};
  const int steps = u32(job.end_k - job.first_k + S::K - 1) / S::K;
  kw::await_earlier_kernel();
  NO_UNROLL for (int step = 1; step < stage.stages; ++step, streams.advance())
    streams.load(0, streams.COUNT), streams.finish();
  meanwhile();
  const auto a = Reader<S, 0>::of(warp, mn_major_m);
  const auto b = Reader<S, 1>::of(warp, mn_major_n);
  // Each step refills the stage that the step before has read.
  NO_UNROLL for (int step = 0; step < steps; ++step, streams.advance()) {
    NoLoads none;
    // ptxas would put loads into registers off until their use, but not past a barrier.
    if (S::PAD) streams.load(0, streams.COUNT);
    stage.await();
    const Stage<S> full = streams.stage.next();
    if constexpr (S::PAD > 0) {
      add_step<true>(warp.product, a.in(full), b.in(full), none);
      streams.finish();
    } else if constexpr (PIECE > 0) {
      add_step<WarpTile<S>::UNROLLS>(warp.product, a.in(full), b.in(full), streams);
      streams.finish();
    } else {
      if (step + stage.stages <= steps) streams.load(0, streams.COUNT), streams.finish();
      add_step<WarpTile<S>::UNROLLS>(warp.product, a.in(full), b.in(full), none);
    }
  }
  add_last_slice(warp.product);
  await_copies<0>();
}

template <class S>
FUNCTION void stream_tile(Arrays arrays, acc* partials, const Scalars& scalars,
                          const Streamed& layout, char* memory, u32 block, u32 thread_index) {
  enum { WHOLE = 16 / sizeof(T) };
  kw::let_later_kernel_start();
  Job job;
  const int row = fast_divmod(block, layout.height);
  job.first[1] = fast_divmod(block, layout.across) * S::COLUMNS;
  job.first[0] = (fast_divmod(block, layout.strips) * int(layout.height.size) + row) * S::M;
  job.split = fast_divmod(block, layout.splits);
  job.batch = block, job.inner = fast_divmod(block, layout.results.inner_batches),
  job.outer = block;
  job.first_k = job.split * layout.split_k;
  job.end_k = min(job.first_k + layout.split_k, layout.size_k);
  if (job.first[0] >= layout.sides[0].lines) return;

  WarpTile<S> warp = WarpTile<S>::of(thread_index);
  StreamedBand<S> band = {{layout.results, arrays, scalars}};
  const Stage<S> first = {memory, S::MOST_STAGES > 2 ? layout.stages : 2, 0};
  const auto run = [&](auto piece, bool mn_major_m,
                       bool mn_major_n) __attribute__((always_inline)) {
    stream_steps<S, decltype(piece)::VALUE>(warp, layout, job, mn_major_m, mn_major_n, first,
                                            thread_index, [&]() __attribute__((always_inline)) {
                                              if (S::BANDS == 1)
                                                band.start(layout, job, 0, thread_index);
                                            });
  };
  // A loop is quickest when the compiler knows how the operands lie. A padded stage is the same
  // however they do.
  const kw::MajorOrder &m = layout.sides[0].order, &n = layout.sides[1].order;
  const bool mn_major = IS_LINEAR && m.mn_major;
  if constexpr (S::PAD > 0) {
    min(m.vector, n.vector) == WHOLE ? run(Piece<WHOLE>(), mn_major, n.mn_major)
                                     : run(Piece<1>(), mn_major, n.mn_major);
  } else if constexpr (S::TAKES_ANY_VECTORS) {
    if (min(m.vector, n.vector) < WHOLE || mn_major || (sizeof(T) == 2 && n.mn_major))
      run(Piece<0>(), mn_major, n.mn_major);
    else
      sizeof(T) > 2 && n.mn_major ? run(Piece<WHOLE>(), false, true)
                                  : run(Piece<WHOLE>(), false, false);
  } else if (mn_major) {
    n.mn_major ? run(Piece<WHOLE>(), true, true) : run(Piece<WHOLE>(), true, false);
  } else {
    n.mn_major ? run(Piece<WHOLE>(), false, true) : run(Piece<WHOLE>(), false, false);
  }

  NO_UNROLL for (int number = 0; number < S::BANDS; ++number) {
    const int first_m = number * Band<S>::M, own = warp.m * WarpTile<S>::M * 16 - first_m;
    if (job.first[0] + first_m >= layout.sides[0].lines) return;
    barrier();
    if (own >= 0 && own < Band<S>::M)
      write_band((acc*)memory + warp.k * S::BAND_ELEMENTS +
                     own * (layout.along_n ? int(Band<S>::PITCH_ALONG_N) : 1),
                 warp, layout.along_n);
    if (S::BANDS > 1) band.start(layout, job, first_m, thread_index);
    barrier();
    band.finish(layout, job, (const acc*)memory, partials);
  }
}
