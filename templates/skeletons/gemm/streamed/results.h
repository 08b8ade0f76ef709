// The epilogue of the streamed kernels, and of split-K's reduction.

// A thread's N places of one line of the results after another. It loads the epilogue's inputs
// when it starts, which may be before the sums are made, and again only those that vary.
template <int N>
struct Finisher {
  const ResultLines<ARRAYS>& results;
  Arrays arrays;
  const Scalars& scalars;
  int batch, line, place;
  kw::PieceAccess<ARRAYS> access;
  Inputs<N> in;

  // It is number `member` of the `members` threads that share the places from `first` on.
  FUNCTION void start(int first, int member, int members, bool is_final) {
    access.piece = !is_final || results.piece >= N ? N : N > 2 && results.piece > 1 ? 2 : 1;
    access.apart = members * access.piece;
    place = first + member * access.piece;
    access.places = results.places - place;
    if (!is_final) return;
    u32 outer = batch;
    const int inner = fast_divmod(outer, results.inner_batches);
    UNROLL for (int k = 2; k < ARRAYS; ++k) {
      access.step[k] = results.place_steps[k];
      access.at.of[k] = inner * results.batch_steps[0].of[k] +
                        outer * results.batch_steps[1].of[k] +
                        int(u32(line) * results.line_steps[k] + u32(place) * access.step[k]);
    }
    if (exists()) load(in, arrays, scalars, access, EPILOGUE_ARRAYS);
  }

  FUNCTION bool exists() const { return (line < results.lines) & (access.places > 0); }

  FUNCTION void move(int lines) {
    line += lines;
    UNROLL for (int k = 2; k < ARRAYS; ++k)
      access.at.of[k] += i64(lines) * results.line_steps[k];
    if (results.varying && exists()) load(in, arrays, scalars, access, results.varying);
  }

  // Adds up its places in PARTS sets of sums, which lie APART.
  template <int PARTS, int APART>
  FUNCTION void add(acc* sums, const acc* from) const {
    const auto add_in = [&](auto piece) __attribute__((always_inline)) {
      enum { PIECE = sizeof(piece) / sizeof(acc) };
      UNROLL for (int i = 0; i < PARTS * N; i += PIECE) {
        const int j = i % N, offset = access.piece == N ? j : j / PIECE * access.apart;
        piece = *(const decltype(piece)*)(from + i / N * APART + offset);
        UNROLL for (int e = 0; e < PIECE; ++e)
          sums[j + e] = i < N ? piece.of[e] : sums[j + e] + piece.of[e];
      }
    };
    if (N == 1 || access.piece == N)
      return add_in(kw::AlignedArray<acc, (N * sizeof(acc) < 16 ? N : 16 / sizeof(acc))>());
    if (N > 2 && access.piece == 2) return add_in(kw::AlignedArray<acc, (N < 2 ? N : 2)>());
    add_in(kw::AlignedArray<acc, 1>());
  }

  // Where its first place is among a split's partials.
  FUNCTION i64 partial() const {
    return (i64(batch) * results.lines + line) * results.pitch + place;
  }

  // Recomputes the sums that left their range. The loop rotates them instead of indexing them, so
  // that they stay in registers.
  FUNCTION void mend(Values<acc, N * kw_PRODUCTS>& sums, const Problem& product) const {
    NO_UNROLL for (int turn = 0; turn < N * kw_PRODUCTS; ++turn) {
      const int own = place + turn % N / access.piece * access.apart + turn % access.piece;
      acc sum = sums.of[0];
      if (own < results.places)
        sum = kw_careful::element(sum, arrays, scalars, product, locate(product.batches, batch),
                                  results.is_column_major ? own : line,
                                  results.is_column_major ? line : own, turn / N);
      UNROLL for (int j = 1; j < N * kw_PRODUCTS; ++j)
        sums.of[j - 1] = sums.of[j];
      sums.of[N * kw_PRODUCTS - 1] = sum;
    }
  }

  FUNCTION void finish(Values<acc, N * kw_PRODUCTS> sums, const Problem& product) {
    acc zero = 0;  // unless a sum is not finite
    UNROLL for (int j = 0; j < N * kw_PRODUCTS && kw_careful::MAY_LEAVE_RANGE; ++j)
      zero += sums.of[j] * 0;
    if (__builtin_expect(zero != 0 || kw_careful::may_underflow(scalars), false))
      mend(sums, product);
    else
      sums = kw_careful::times(sums, kw_careful::scale_of(scalars));
    store(finished(sums, in, scalars), arrays, access);
  }
};

// Split-K's reduction: adds up a few places' partials, in order, and applies the epilogue.
FUNCTION void merge_splits(u32 index, Arrays arrays, const acc* partials, const Scalars& scalars,
                           const MergedProduct<ARRAYS, kw_Operands>& layout) {
  enum { N = 16 / sizeof(acc), AT_ONCE = 8 };
  if (index >= u32(layout.threads)) return;
  const ResultLines<ARRAYS>& results = layout.results;
  const int first = fast_divmod(index, layout.runs) * N, line = fast_divmod(index, layout.lines);
  Finisher<N> finisher = {results, arrays, scalars, int(index), line};
  finisher.start(first, 0, 1, true);
  partials += finisher.partial();
  kw::await_earlier_kernel();
  Values<acc, N * kw_PRODUCTS> sums = {};
  UNROLL for (int which = 0; which < kw_PRODUCTS; ++which) {
    const acc* from = partials + which * results.splits * results.split_step;
    NO_UNROLL for (int left = results.splits; left > 0; left -= AT_ONCE) {
      kw::Vector<acc, N> terms[AT_ONCE] = {};
      UNROLL for (int i = 0; i < AT_ONCE; ++i, from += results.split_step)
        if (i < left) terms[i] = load_aligned<N>(from);
      UNROLL for (int i = 0; i < AT_ONCE * N; ++i)
        sums.of[which * N + i % N] += kw::element(terms[i / N], i % N);
    }
  }
  finisher.finish(sums, layout.product);
}
