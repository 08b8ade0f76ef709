// Copies a panel between an array and packed[step][pitch], in either direction. Elements are the
// unsigned integers B, so one copy of this code serves all dtypes of a size.

template <bool PACKS, int N, class B>
FUNCTION void move_vector(B* array, B* packed) {
  Simd<B, N>::at(PACKS ? packed : array) = Simd<B, N>::at(PACKS ? array : packed);
}

// Moves four contiguous steps, from `step` on, of each of N lines.
template <bool PACKS, int N, class B>
FUNCTION void move_transposed(B* const (&lines)[N], i64 step, B* packed, i64 pitch) {
  if constexpr (N * sizeof(B) <= SIMD_BYTES) {
    typename Simd<B, N>::Vector v[4];
    UNROLL for (int i = 0; i < 4; ++i) {
      if constexpr (PACKS)
        v[i] = load_fours<N>(lines[i] + step, lines[i + N - 4] + step);
      else
        v[i] = Simd<B, N>::at(packed + i * pitch);
    }
    transpose_fours(v);
    UNROLL for (int i = 0; i < 4; ++i) {
      if constexpr (PACKS) {
        Simd<B, N>::at(packed + i * pitch) = v[i];
      } else {
        typedef typename Simd<B, 4>::Vector Four;
        Simd<B, 4>::at(lines[i] + step) = Four{v[i][0], v[i][1], v[i][2], v[i][3]};
        if constexpr (N == 8)
          Simd<B, 4>::at(lines[i + 4] + step) = Four{v[i][4], v[i][5], v[i][6], v[i][7]};
      }
    }
  } else {
    UNROLL for (int i = 0; i < 4; ++i) {
      UNROLL for (int j = 0; j < N; ++j) {
        B &own = lines[j][step + i], &place = packed[i * pitch + j];
        (PACKS ? place : own) = PACKS ? own : place;
      }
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
      _Pragma("GCC unroll 1") for (int i = 0; i < N; ++i) clamped[i] =
          starts[min(j + i, count - 1)];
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
