// Reduces a span with several SIMD vectors of independent accumulators, which hides the latency of
// an addition. R has identity() and merge().
template <class R, class A>
struct SimdReducer {
  static constexpr int COUNT = 128 / sizeof(A);
  alignas(64) A of[COUNT];

  FUNCTION SimdReducer() {
    SIMD for (int lane = 0; lane < COUNT; ++lane)
      of[lane] = R::identity();
  }

  template <class Step>
  FUNCTION void add(int count, Step step) {
    add(count, step, [](int) {});
  }

  // Calls step(partial, j) for each j below `count`. meanwhile(j), for prefetching, is called once
  // for each COUNT of them.
  template <class Step, class Meanwhile>
  FUNCTION void add(int count, Step step, Meanwhile meanwhile) {
    if (count < VECTOR) {
      A total = R::identity();
      _Pragma("GCC unroll 1") for (int j = 0; j < count; ++j) total = step(total, j);
      SIMD for (int lane = 0; lane < VECTOR; ++lane)
        of[lane] = R::merge(of[lane], choose(lane == 0, total, R::identity()));
      return;
    }
    for (int first = 0; first < count; first += CHAIN * COUNT) {
      SimdReducer batch;
      batch.extend(first, min(first + CHAIN * COUNT, count), step, meanwhile);
      SIMD for (int lane = 0; lane < COUNT; ++lane)
        of[lane] = R::merge(of[lane], batch.of[lane]);
    }
  }

  FUNCTION A merged() {
    _Pragma("GCC unroll 5") for (int half = COUNT / 2; half > 0; half /= 2) {
      SIMD for (int lane = 0; lane < half; ++lane)
        of[lane] = R::merge(of[lane], of[lane + half]);
    }
    return of[0];
  }

 private:
  // The most terms that a lane adds in sequence. Equal terms all round the same way, so the error
  // of a chain grows with its length.
  static constexpr int CHAIN = 16;
#if defined(__AVX512F__)
  static constexpr int VECTOR = COUNT / 2;
#else
  static constexpr int VECTOR = COUNT / 4;
#endif

  template <class Step, class Meanwhile>
  FUNCTION void extend(int first, int end, Step step, Meanwhile meanwhile) {
    for (; first + COUNT <= end; first += COUNT) {
      meanwhile(first);
      _Pragma("GCC unroll 4") for (int part = 0; part < COUNT; part += VECTOR) {
        SIMD for (int lane = 0; lane < VECTOR; ++lane)
          of[part + lane] = step(of[part + lane], first + part + lane);
      }
    }
    // The last vector overlaps the one before it, so that no term is left for scalar code.
    for (; first < end; first += VECTOR) {
      const int start = min(first, end - VECTOR);
      const int repeated = first - start;
      SIMD for (int lane = 0; lane < VECTOR; ++lane)
        of[lane] = choose(lane < repeated, of[lane], step(of[lane], start + lane));
    }
  }
};

// Pairwise (cascade) summation of a stream of values: rounding error grows only with the logarithm
// of their number.
template <class R, class A>
struct Cascade {
  A levels[64];
  u64 count = 0;

  FUNCTION void add(A value) {
    int level = 0;
    for (; count >> level & 1; ++level) value = R::merge(levels[level], value);
    levels[level] = value;
    ++count;
  }

  FUNCTION A merged() const {
    if (count == 0) return R::identity();
    A value = levels[__builtin_ctzll(count)];
    for (u64 rest = count & (count - 1); rest; rest &= rest - 1)
      value = R::merge(levels[__builtin_ctzll(rest)], value);
    return value;
  }
};

// Calls reduce(totals, factor) to compute `count` plain totals, and again for their scaled copies
// (total.h) if any is not finite. Returns the number of copies made. R is a Totals.
template <class R, class A, int LENGTH, class Reduce>
FUNCTION int sum_copies(A (*totals)[LENGTH], int count, Reduce reduce) {
  for (int copy = 0;; ++copy) {
    reduce(totals[copy], R::factor(copy));
    if (copy + 1 == R::COPIES || all_finite(totals[copy], count)) return copy + 1;
  }
}

template <class R, class A, int LENGTH>
FUNCTION Scaled<A> settled_at(const A (*totals)[LENGTH], int copies, int j) {
  typename R::Total total;
  total.of[R::COPIES - 1] = totals[copies - 1][j];
  total.of[0] = totals[0][j];
  return R::settled(total);
}
