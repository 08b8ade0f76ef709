// How the CPU copies a small matrix with any strides into rows of an accumulator's type.

#define KW_UNROLL _Pragma("GCC unroll 8")

// Transposes N lines at four k.
template <int N, class A>
FUNCTION void transpose_lines(const A* from, i64 from_step, A* to, i64 to_step) {
  if constexpr (N > TRANSPOSED_LINES<A>) {
    transpose_lines<4>(from, from_step, to, to_step);
    transpose_lines<4>(from + 4 * from_step, from_step, to + 4, to_step);
  } else if constexpr (sizeof(A) == 8) {
    typedef Simd<A, 2> Two;
    KW_UNROLL for (int part = 0; part < 4; ++part) {
      const int i = part % 2 * 2, j = part / 2 * 2;
      const typename Two::Vector p = Two::at(from + i * from_step + j),
                                 q = Two::at(from + (i + 1) * from_step + j);
      Two::at(to + j * to_step + i) = picked_lanes<0, 2>(p, q);
      Two::at(to + (j + 1) * to_step + i) = picked_lanes<1, 3>(p, q);
    }
  } else {
    typename Simd<A, N>::Vector v[4];
    KW_UNROLL for (int i = 0; i < 4; ++i) v[i] =
        load_fours<N>(from + i * from_step, from + (i + N - 4) * from_step);
    transpose_fours(v);
    KW_UNROLL for (int i = 0; i < 4; ++i) Simd<A, N>::at(to + i * to_step) = v[i];
  }
}

// Element j of line i is at data[i * line_step + j * step].
template <class E>
struct MatrixView {
  const E* data;
  i64 line_step, step;
  int lines, count;
};

// Prefetches the matrix that will be copied next, so that arithmetic hides the wait for memory.
// Each call of a microkernel takes a few rows, spread over its loop: a burst would stall it.
struct Prefetcher {
  const char* row = nullptr;
  i64 row_step = 0;
  int rows = 0;
  int pairs = 1, step = 0;  // a row takes so many pairs of k, and each of those so many bytes

  Prefetcher() = default;

  template <class E>
  FUNCTION Prefetcher(MatrixView<E> matrix, int kc, int calls) {
    if (matrix.line_step == 1) matrix = {matrix.data, matrix.step, 1, matrix.count, matrix.lines};
    if (matrix.step != 1 || calls == 0) return;
    const int bytes = matrix.count * sizeof(E) + 63;
    row = (const char*)matrix.data, row_step = matrix.line_step * sizeof(E), rows = matrix.lines;
    pairs = max(kc / 2 / ((rows + calls - 1) / calls), bytes / 32), step = bytes / pairs;
  }

  // Calls `multiply` kc times.
  template <class Multiply>
  FUNCTION void beside(int kc, Multiply multiply) {
    for (; rows > 0 && kc >= 2 * pairs; kc -= 2 * pairs, row += row_step, --rows) {
      const char* place = row;
      const i64 each = step;
      _Pragma("GCC unroll 1") for (int left = pairs; left > 0; --left, place += each) {
        __builtin_prefetch(place, 0, 2);
        multiply(), multiply();
      }
    }
    _Pragma("GCC unroll 2") for (; kc > 0; --kc) multiply();
  }
};

template <int N, class A>
FUNCTION void copy_lines(const MatrixView<A> from, A* to, i64 pitch) {
  typedef Simd<A, N> L;
  const A* line = from.data;
  for (int i = 0; i < from.lines; ++i, line += from.line_step, to += pitch) {
    // The empty asm keeps GCC from calling memcpy, which is slow to start.
    for (int j = 0; j < from.count - N; j += N) {
      L::at(to + j) = L::at(line + j);
      asm("");
    }
    L::at(to + from.count - N) = L::at(line + from.count - N);
  }
}

// Writes element j of line i to to[i * pitch + j], and nothing else.
template <class A>
__attribute__((noinline)) void copy_matrix(MatrixView<A> from, A* to, i64 pitch) {
  if (from.line_step == from.count * from.step && pitch == from.count)
    from.count *= from.lines, from.lines = 1;
  const auto [data, line_step, step, lines, count] = from;
  if (step == 1 && count >= Simd<A>::COUNT) {
    copy_lines<Simd<A>::COUNT>(from, to, pitch);
  } else if (step == 1 && count >= 4) {
    copy_lines<4>(from, to, pitch);
  } else if (line_step == 1 && lines >= 4 && count >= 8) {
    for (int next = 0; next < count; next += 8) {
      const int j = min(next, count - 8);
      const A* const column = data + j * step;
      for (int i = 0; i < lines - 4; i += 4)
        transpose_lines<8>(column + i, step, to + i * pitch + j, pitch);
      transpose_lines<8>(column + lines - 4, step, to + (lines - 4) * pitch + j, pitch);
    }
  } else if (line_step == 1 && lines >= 4 && count >= 4) {
    for (int next = 0; next < lines; next += 4) {
      const int i = min(next, lines - 4), j = count - 4;
      transpose_lines<4>(data + i, step, to + i * pitch, pitch);
      if (j > 0) transpose_lines<4>(data + i + j * step, step, to + i * pitch + j, pitch);
    }
  } else if (step == 2 && count > 4) {
    constexpr int N = Simd<A>::COUNT < 4 ? 2 : 4;
    typedef Simd<A, N> L;
    for (int i = 0; i < lines; ++i) {
      for (int next = 0; next < count; next += N) {
        const int j = min(next, count - N);
        const A* const pairs = data + i * line_step + 2 * j;
        const typename L::Vector p = L::at(pairs), q = L::at(pairs + N - 1);
        if constexpr (N == 4)
          L::at(to + i * pitch + j) = picked_lanes<0, 2, 5, 7>(p, q);
        else
          L::at(to + i * pitch + j) = picked_lanes<0, 3>(p, q);
      }
    }
  } else {
    // The inner loop is the longer, unless that would read memory in a poor order.
    const bool swaps = count < 8 ? lines > count : lines >= 8 && abs(line_step) < abs(step);
    const i64 inner = swaps ? line_step : step, to_inner = swaps ? pitch : 1;
    for (int i = 0; i < (swaps ? count : lines); ++i) {
      const A* source = data + i * (swaps ? step : line_step);
      A* target = to + i * (swaps ? 1 : pitch);
      _Pragma("GCC unroll 4") for (int j = swaps ? lines : count; j > 0; --j) {
        *target = *source, source += inner, target += to_inner;
        asm("");
      }
    }
  }
}

// Narrower elements are widened along their nearer axis.
template <class A, class E>
__attribute__((noinline)) void copy_matrix(MatrixView<E> from, A* to, i64 pitch) {
  if (from.line_step == from.count * from.step && pitch == from.count)
    from.count *= from.lines, from.lines = 1;
  const auto [data, line_step, step, lines, count] = from;
  if (lines < 8 || (count >= 8 && abs(step) <= abs(line_step))) {
    for (int i = 0; i < lines; ++i) gather(data + i * line_step, step, count, to + i * pitch);
    return;
  }
  enum { LINES = 128, COLUMNS = 16 };
  alignas(64) A columns[COLUMNS][LINES];
  for (int j = 0; j < count; j += COLUMNS) {
    for (int i = 0; i < lines; i += LINES) {
      const MatrixView<A> part = {columns[0], 1, LINES, min(lines - i, int(LINES)),
                                  min(count - j, int(COLUMNS))};
      for (int c = 0; c < part.count; ++c)
        gather(data + i * line_step + (j + c) * step, line_step, part.lines, columns[c]);
      copy_matrix(part, to + i * pitch + j, pitch);
    }
  }
}

// Fills `total` elements of a buffer with copies of a span, which may be its start already.
template <class A>
__attribute__((noinline)) const A* repeat_span(const A* span, int count, int total, A* buffer) {
  __builtin_memmove(buffer, span, count * sizeof(A));
  for (; count < total; count *= 2)
    __builtin_memcpy(buffer + count, buffer, min(count, total - count) * sizeof(A));
  return buffer;
}
