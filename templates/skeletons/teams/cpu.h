// A reduction keeps several vectors of partial results, so that no addition waits for the last.
// R has identity() and merge().
template <class R, class A>
struct Lanes {
  static constexpr int COUNT = 128 / sizeof(A);
  alignas(64) A of[COUNT];

  FUNCTION Lanes() {
    SIMD for (int lane = 0; lane < COUNT; ++lane) of[lane] = R::identity();
  }

  template <class Step>
  FUNCTION void add(int count, Step step) {
    add(count, step, [](int) {});
  }

  // Calls step(partial, j) for each j below `count`, and meanwhile(j) for each COUNT of them.
  template <class Step, class Meanwhile>
  FUNCTION void add(int count, Step step, Meanwhile meanwhile) {
    for (int first = 0; first < count; first += CHAIN * COUNT) {
      Lanes batch;
      batch.extend(first, min(first + CHAIN * COUNT, count), step, meanwhile);
      SIMD for (int lane = 0; lane < COUNT; ++lane) of[lane] = R::merge(of[lane], batch.of[lane]);
    }
  }

  FUNCTION A merged() {
    _Pragma("GCC unroll 5") for (int half = COUNT / 2; half > 0; half /= 2) {
      SIMD for (int lane = 0; lane < half; ++lane) of[lane] = R::merge(of[lane], of[lane + half]);
    }
    return of[0];
  }

 private:
  // Terms that a lane takes in a row. Like terms all round the same way, so errors add up.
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
        SIMD for (int lane = 0; lane < VECTOR; ++lane) of[part + lane] = step(of[part + lane], first + part + lane);
      }
    }
    SIMD for (int lane = 0; lane < end - first; ++lane) of[lane] = step(of[lane], first + lane);
  }
};

// Merges any number of values as a balanced tree, so that rounding grows only with its logarithm.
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
    A value = R::identity();
    for (int level = 0; count >> level; ++level)
      if (count >> level & 1) value = R::merge(levels[level], value);
    return value;
  }
};
