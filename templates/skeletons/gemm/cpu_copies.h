// How the CPU copies a small matrix with any strides into rows of an accumulator's type.

#define KW_UNROLL _Pragma("GCC unroll 8")

// These lanes of p, followed by q. GCC makes poor code of a list of elements.
template <int... LANES, class Vector>
FUNCTION Vector picked_lanes(const Vector& p, const Vector& q) {
#if defined(__clang__)
  return __builtin_shufflevector(p, q, LANES...);
#else
  return __builtin_shuffle(p, q, decltype(p < q){LANES...});
#endif
}

// Transposes four lines at four k.
template <class A>
FUNCTION void transpose_4x4(const A* from, i64 from_step, A* to, i64 to_step) {
  if constexpr (sizeof(A) == 8) {
    typedef Simd<A, 2> Two;
    KW_UNROLL for (int part = 0; part < 4; ++part) {
      const int i = part % 2 * 2, j = part / 2 * 2;
      const typename Two::Vector p = Two::at(from + i * from_step + j),
                                 q = Two::at(from + (i + 1) * from_step + j);
      Two::at(to + j * to_step + i) = picked_lanes<0, 2>(p, q);
      Two::at(to + (j + 1) * to_step + i) = picked_lanes<1, 3>(p, q);
    }
  } else {
    typedef Simd<A, 4> Four;
    typename Four::Vector in[4], mixed[4];
    KW_UNROLL for (int i = 0; i < 4; ++i) in[i] = Four::at(from + i * from_step);
    KW_UNROLL for (int i = 0; i < 4; i += 2) {
      mixed[i / 2] = picked_lanes<0, 4, 1, 5>(in[i], in[i + 1]);
      mixed[i / 2 + 2] = picked_lanes<2, 6, 3, 7>(in[i], in[i + 1]);
    }
    KW_UNROLL for (int i = 0; i < 4; i += 2) {
      Four::at(to + i * to_step) = picked_lanes<0, 1, 4, 5>(mixed[i], mixed[i + 1]);
      Four::at(to + (i + 1) * to_step) = picked_lanes<2, 3, 6, 7>(mixed[i], mixed[i + 1]);
    }
  }
}

// The same for eight lines. AVX shuffles within the halves of a register, so it does two at once.
template <class A>
FUNCTION void transpose_8x4(const A* from, i64 from_step, A* to, i64 to_step) {
#if defined(__AVX__)
  if constexpr (sizeof(A) == 4) {
    typedef Simd<A, 8> Eight;
    typename Eight::Vector in[4], mixed[4];
    KW_UNROLL for (int i = 0; i < 4; ++i) {
      const typename Simd<A, 4>::Vector low = Simd<A, 4>::at(from + i * from_step);
      asm("vinsertf128 $1, %2, %t1, %0"
          : "=x"(in[i])
          : "x"(low), "m"(Simd<A, 4>::at(from + (i + 4) * from_step)));
    }
    KW_UNROLL for (int i = 0; i < 4; i += 2) {
      mixed[i / 2] = picked_lanes<0, 8, 1, 9, 4, 12, 5, 13>(in[i], in[i + 1]);
      mixed[i / 2 + 2] = picked_lanes<2, 10, 3, 11, 6, 14, 7, 15>(in[i], in[i + 1]);
    }
    KW_UNROLL for (int i = 0; i < 4; i += 2) {
      const auto &p = mixed[i], &q = mixed[i + 1];
      Eight::at(to + i * to_step) = picked_lanes<0, 1, 8, 9, 4, 5, 12, 13>(p, q);
      Eight::at(to + (i + 1) * to_step) = picked_lanes<2, 3, 10, 11, 6, 7, 14, 15>(p, q);
    }
    return;
  }
#endif
  transpose_4x4(from, from_step, to, to_step);
  transpose_4x4(from + 4 * from_step, from_step, to + 4, to_step);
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
      for (int i = 0; i < lines - 4; i += 4) transpose_8x4(column + i, step, to + i * pitch + j, pitch);
      transpose_8x4(column + lines - 4, step, to + (lines - 4) * pitch + j, pitch);
    }
  } else if (line_step == 1 && lines >= 4 && count >= 4) {
    for (int next = 0; next < lines; next += 4) {
      const int i = min(next, lines - 4), j = count - 4;
      transpose_4x4(data + i, step, to + i * pitch, pitch);
      if (j > 0) transpose_4x4(data + i + j * step, step, to + i * pitch + j, pitch);
    }
  } else if (step == 2 && count > 4) {
    typedef Simd<A, 4> Four;
    for (int i = 0; i < lines; ++i) {
      for (int next = 0; next < count; next += 4) {
        const int j = min(next, count - 4);
        const A* const pairs = data + i * line_step + 2 * j;
        const typename Four::Vector p = Four::at(pairs), q = Four::at(pairs + 3);
        Four::at(to + i * pitch + j) = picked_lanes<0, 2, 5, 7>(p, q);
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
