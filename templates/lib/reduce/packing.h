// Copies a panel between an array and packed[step][pitch], in either direction. Elements are the
// unsigned integers B, so one copy of this code serves all dtypes of a size.

template <bool PACKS, int N, class B>
FUNCTION void move_vector(B* array, B* packed) {
  Simd<B, N>::at(PACKS ? packed : array) = Simd<B, N>::at(PACKS ? array : packed);
}

// The lines that are transposed at once, four steps at a time.
template <class B>
constexpr int TRANSPOSED_LINES = sizeof(B) == 4 && SIMD_BYTES >= 32 ? 8 : 4;

#if defined(__clang__) || __GNUC__ >= 12
// Transposes 4 x 4 elements, in each half if a vector has 8.
template <class Vector>
FUNCTION void transpose_fours(Vector (&v)[4]) {
  constexpr int SIZE = sizeof(v[0][0]), COUNT = sizeof(Vector) / SIZE;
  Vector w[4];
  UNROLL for (int i = 0; i < 4; i += 2) {
    if constexpr (COUNT == 8) {
      w[i] = __builtin_shufflevector(v[i], v[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
      w[i + 1] = __builtin_shufflevector(v[i], v[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    } else if constexpr (SIZE == 8) {  // these do not cross 16 bytes
      w[i] = __builtin_shufflevector(v[i], v[i + 1], 0, 4, 2, 6);
      w[i + 1] = __builtin_shufflevector(v[i], v[i + 1], 1, 5, 3, 7);
    } else {
      w[i] = __builtin_shufflevector(v[i], v[i + 1], 0, 4, 1, 5);
      w[i + 1] = __builtin_shufflevector(v[i], v[i + 1], 2, 6, 3, 7);
    }
  }
  UNROLL for (int i = 0; i < 2; ++i) {
    Vector &low = v[SIZE == 8 ? i : 2 * i], &high = v[SIZE == 8 ? i + 2 : 2 * i + 1];
    if constexpr (COUNT == 8) {
      low = __builtin_shufflevector(w[i], w[i + 2], 0, 1, 8, 9, 4, 5, 12, 13);
      high = __builtin_shufflevector(w[i], w[i + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    } else {
      low = __builtin_shufflevector(w[i], w[i + 2], 0, 1, 4, 5);
      high = __builtin_shufflevector(w[i], w[i + 2], 2, 3, 6, 7);
    }
  }
}
#endif

// Moves four contiguous steps, from `step` on, of each of N lines.
template <bool PACKS, int N, class B>
FUNCTION void move_transposed(B* const (&lines)[N], i64 step, B* packed, i64 pitch) {
#if defined(__clang__) || __GNUC__ >= 12
  if constexpr (N * sizeof(B) <= SIMD_BYTES) {
    typedef Simd<B, 4> Four;
    typename Simd<B, N>::Vector v[4];
    UNROLL for (int i = 0; i < 4; ++i) {
      if constexpr (!PACKS)
        v[i] = Simd<B, N>::at(packed + i * pitch);
      else if constexpr (N == 4)
        v[i] = Four::at(lines[i] + step);
      else
        v[i] = __builtin_shufflevector(Four::at(lines[i] + step), Four::at(lines[i + 4] + step), 0,
                                       1, 2, 3, 4, 5, 6, 7);
    }
    transpose_fours(v);
    UNROLL for (int i = 0; i < 4; ++i) {
      if constexpr (PACKS) {
        Simd<B, N>::at(packed + i * pitch) = v[i];
      } else {
        Four::at(lines[i] + step) = __builtin_shufflevector(v[i], v[i], 0, 1, 2, 3);
        if constexpr (N == 8)
          Four::at(lines[i + 4] + step) = __builtin_shufflevector(v[i], v[i], 4, 5, 6, 7);
      }
    }
    return;
  }
#endif
  UNROLL for (int i = 0; i < 4; ++i) {
    UNROLL for (int j = 0; j < N; ++j) {
      B &own = lines[j][step + i], &place = packed[i * pitch + j];
      (PACKS ? place : own) = PACKS ? own : place;
    }
  }
}

// Moves lines of STEPS elements that follow one another, 16 at a time. Returns how many it moved.
template <bool PACKS, int STEPS, class B>
FUNCTION int move_interleaved(B* array, int lines, B* packed, i64 pitch) {
  int first = 0;
  for (; first + 16 <= lines; first += 16, array += 16 * STEPS, packed += 16) {
    SIMD for (int j = 0; j < 16; ++j) {
      UNROLL for (int s = 0; s < STEPS; ++s) {
        if constexpr (PACKS)
          packed[s * pitch + j] = array[j * STEPS + s];
        else
          array[j * STEPS + s] = packed[s * pitch + j];
      }
    }
  }
  return first;
}

// Moves runs of at least N lines that lie side by side. Returns how many lines it moved.
template <bool PACKS, int N, class B>
FUNCTION int move_runs(B* array, const PanelShape& shape, B* packed, i64 pitch) {
  const i64 stride = shape.stride, steps = shape.steps;
  const int lines = shape.lines, run = shape.starts.run;
  int first = 0;
  for (int count; (count = min(run, lines - first)) >= N; first += count) {
    B *own = array + shape.starts.of[first], *place = packed + first;
    for (i64 s = 0; s < steps; ++s, own += stride, place += pitch) {
      for (int j = 0; j < count - N; j += N) move_vector<PACKS, N>(own + j, place + j);
      move_vector<PACKS, N>(own + count - N, place + count - N);
    }
  }
  return first;
}

// Calls move(lines, j) for each N lines from `first` to `end`. Those past the panel's last line
// repeat it.
template <int N, class B, class Move>
FUNCTION void for_each_lines(B* array, const PanelShape& shape, int first, int end, Move move) {
  const i64* const starts = shape.starts.of;
  const int count = shape.lines;
  i64 clamped[N];
  for (int j = first / N * N; j < end; j += N) {
    const i64* own = starts + j;
    if (j + N > count) {
      _Pragma("GCC unroll 1") for (int i = 0; i < N; ++i) clamped[i] = starts[min(j + i, count - 1)];
      own = clamped;
    }
    B* lines[N];
    UNROLL for (int i = 0; i < N; ++i)
      lines[i] = array + own[i];
    move(lines, j);
  }
}

template <bool PACKS, class B>
__attribute__((noinline)) void move_panel(B* array, const PanelShape& shape, B* packed, i64 pitch) {
  constexpr int N = TRANSPOSED_LINES<B>, WIDE = SIMD_BYTES / sizeof(B);
  const LineStarts& starts = shape.starts;
  const i64 stride = shape.stride, steps = shape.steps;
  const int end = PACKS ? int(pitch) : shape.lines;
  int done = 0;
  if (starts.distance == 1 && starts.run >= 4) {
    done = starts.run >= WIDE ? move_runs<PACKS, WIDE>(array, shape, packed, pitch)
                              : move_runs<PACKS, 4>(array, shape, packed, pitch);
  } else if (stride == 1 && steps >= 4 && pitch % N == 0) {
    const auto transpose = [&](B* const(&lines)[N], int j) __attribute__((always_inline)) {
      B* place = packed + j;
      for (i64 s = 0; s < steps - 4; s += 4, place += 4 * pitch)
        move_transposed<PACKS>(lines, s, place, pitch);
      move_transposed<PACKS>(lines, steps - 4, packed + j + (steps - 4) * pitch, pitch);
    };
    return for_each_lines<N>(array, shape, 0, end, transpose);
  } else if (stride == 1 && starts.are_spaced(steps, shape.lines)) {
    if (steps == 2) done = move_interleaved<PACKS, 2>(array, shape.lines, packed, pitch);
    if (steps == 3) done = move_interleaved<PACKS, 3>(array, shape.lines, packed, pitch);
  }
  if (done == end) return;
  const auto one_by_one = [&](B* const(&lines)[4], int j) __attribute__((always_inline)) {
    B* place = packed + j;
    for (i64 s = 0, at = 0; s < steps; ++s, at += stride, place += pitch) {
      if constexpr (PACKS) {
        typedef typename Simd<B, 4>::Vector Four;
        Simd<B, 4>::at(place) = Four{lines[0][at], lines[1][at], lines[2][at], lines[3][at]};
      } else {
        UNROLL for (int i = 0; i < 4; ++i)
          lines[i][at] = place[i];
      }
    }
  };
  for_each_lines<4>(array, shape, done, end, one_by_one);
}
