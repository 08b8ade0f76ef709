// The CPU's packing and microkernels, on values of an accumulator's type. All dtypes share them.
// cpu.h explains lines, tall and wide.

// The microkernel's CPU_MR x TILE_VECTORS accumulators take 24 of 32 registers, or 12 of 16.
enum { TILE_VECTORS = SIMD_REGISTERS / 8 };

template <class A>
constexpr int CPU_NR = Simd<A>::COUNT * TILE_VECTORS;

// Some lines of an operand, over one chunk of K.
template <class A>
struct Strip {
  const A* data;
  i64 line_step, k_step;
  int lines;

  FUNCTION const A* line(int index) const { return data + index * line_step; }
};

// The wide operand as panels of CPU_NR adjacent lines. It is safe to read whole vectors of it.
template <class A>
struct Panels {
  const A* data;
  i64 panel_step, k_step;
  int lines;
};

// A block's accumulators in memory: a row for each tall line, padded to whole vectors.
template <class A>
struct AccumulatorTile {
  A* data;
  int pitch;
  bool adds;  // to those of earlier chunks

  FUNCTION AccumulatorTile from(int tall, int wide) const {
    return {data + tall * pitch + wide, pitch, adds};
  }
};

// Packs a strip, one of whose steps is 1, into dense panels, and pads the last vector with zeros.
template <class A>
__attribute__((noinline)) void pack_panels(const Strip<A> strip, int kc, A* panels) {
  typedef Simd<A> L;
  const auto place = [&](unsigned line, int k) {
    return panels + (line / CPU_NR<A> * kc + k) * CPU_NR<A> + line % CPU_NR<A>;
  };
  if (strip.lines % L::COUNT)
    for (int k = 0; k < kc; ++k) L::at(place(strip.lines & -L::COUNT, k)) = typename L::Vector{};

  int done = 0;
  if (strip.line_step == 1) {
    done = strip.lines & -L::COUNT;
    for (int k = 0; k < kc; ++k)
      for (int line = 0; line < done; line += L::COUNT) {
        const A* const from = strip.data + k * strip.k_step + line;
        __builtin_prefetch(from + 4 * strip.k_step);
        L::at(place(line, k)) = L::at(from);
      }
  }
  for (; done < strip.lines; done += CPU_NR<A>) {
    const int lines = min(strip.lines - done, CPU_NR<A>);
    copy_matrix(MatrixView<A>{strip.line(done), strip.k_step, strip.line_step, kc, lines},
                place(done, 0), CPU_NR<A>);
  }
}

// The outer products of LINES elements and VECTORS vectors, accumulated over `kc` in registers.
template <int LINES, int VECTORS, class A>
FUNCTION void microkernel(const A* tall, const Strip<A>& strip, const A* wide, i64 wide_step,
                          int kc, const AccumulatorTile<A>& accum, Prefetcher& next) {
  typedef Simd<A> L;
  typename L::Vector total[LINES][VECTORS], vectors[VECTORS];
  KW_UNROLL for (int i = 0; i < LINES; ++i) {
    KW_UNROLL for (int j = 0; j < VECTORS; ++j) { total[i][j] = typename L::Vector{}; }
  }
  if (kc > 32) {
    KW_UNROLL for (int i = 0; i < LINES; ++i) {
      KW_UNROLL for (int j = 0; j < VECTORS * L::COUNT; j += 64 / sizeof(A))
          __builtin_prefetch(accum.from(i, j).data, 1);
    }
  }
  const auto multiply = [&]() __attribute__((always_inline)) {
    KW_UNROLL for (int j = 0; j < VECTORS; ++j) vectors[j] = L::at(wide + j * L::COUNT);
    KW_UNROLL for (int i = 0; i < LINES; ++i) {
      const A element = tall[i * strip.line_step];
      KW_UNROLL for (int j = 0; j < VECTORS; ++j) total[i][j] += element * vectors[j];
    }
    tall += strip.k_step, wide += wide_step;
    asm("" : "+r"(tall), "+r"(wide));  // or GCC spills, to keep addresses for both steps of a pair
  };
  if constexpr (LINES == CPU_MR && VECTORS == TILE_VECTORS) {
    next.beside(kc, multiply);
  } else {
    _Pragma("GCC unroll 2") for (; kc > 0; --kc) multiply();
  }
  KW_UNROLL for (int i = 0; i < LINES; ++i) {
    KW_UNROLL for (int j = 0; j < VECTORS; ++j) {
      A* const place = accum.from(i, j * L::COUNT).data;
      L::at(place) = accum.adds ? total[i][j] + L::at(place) : total[i][j];
    }
  }
}

// LINES tall lines stay in L1 while every panel streams past.
template <int LINES, class A>
__attribute__((noinline)) void outer_row(const Strip<A> strip, int line, const Panels<A> panels,
                                         int kc, const AccumulatorTile<A> accum, Prefetcher& next) {
  typedef Simd<A> L;
  const A *const tall = strip.line(line), *wide = panels.data;
  int done = 0;
  // The next tall lines may be far away, so some of them are fetched beside each panel.
  constexpr int CACHE_LINE = 64 / sizeof(A), AT_ONCE = (TILE_VECTORS * SIMD_BYTES + 63) / 64;
  int fetched = strip.k_step == 1 && kc > 32 ? 0 : kc;
  for (; panels.lines - done > CPU_NR<A> - L::COUNT; done += CPU_NR<A>, wide += panels.panel_step) {
    for (int n = 0; n < AT_ONCE && fetched < kc; ++n, fetched += CACHE_LINE)
      KW_UNROLL for (int i = 0; i < LINES; ++i)
          __builtin_prefetch(strip.line(line + LINES + i) + fetched, 0, 2);
    microkernel<LINES, TILE_VECTORS>(tall, strip, wide, panels.k_step, kc, accum.from(line, done),
                                     next);
  }
  if (TILE_VECTORS > 2 && panels.lines - done > L::COUNT) {
    microkernel<LINES, 2>(tall, strip, wide, panels.k_step, kc, accum.from(line, done), next);
    done += 2 * L::COUNT, wide += 2 * L::COUNT;
  }
  if (done < panels.lines)
    microkernel<LINES, 1>(tall, strip, wide, panels.k_step, kc, accum.from(line, done), next);
}

template <class A>
FUNCTION void multiply_outer(const Strip<A>& strip, const Panels<A>& panels, int kc,
                             const AccumulatorTile<A>& accum, Prefetcher* prefetcher = nullptr) {
  Prefetcher idle, &next = prefetcher ? *prefetcher : idle;
  int line = 0;
  for (; line + CPU_MR <= strip.lines; line += CPU_MR)
    outer_row<CPU_MR>(strip, line, panels, kc, accum, next);
  if (line + 4 <= strip.lines) outer_row<4>(strip, line, panels, kc, accum, next), line += 4;
  if (line + 2 <= strip.lines) outer_row<2>(strip, line, panels, kc, accum, next), line += 2;
  if (line < strip.lines) outer_row<1>(strip, line, panels, kc, accum, next);
}

// The dot products of TALL lines with WIDE lines, which are dense and at least a vector long.
template <int TALL, int WIDE, class A>
__attribute__((noinline)) void dot_tile(const A* tall, i64 tall_step, const A* wide, i64 wide_step,
                                        int kc, const AccumulatorTile<A>& accum) {
  typedef Simd<A> L;
  typedef typename L::Vector Vector;
  Vector total[TALL][WIDE] = {};
  const auto add = [&](int k, auto masked) __attribute__((always_inline)) {
    Vector vectors[TALL];
    KW_UNROLL for (int i = 0; i < TALL; ++i) vectors[i] = masked(L::at(tall + i * tall_step + k));
    KW_UNROLL for (int j = 0; j < WIDE; ++j) {
      Vector other = masked(L::at(wide + j * wide_step + k));
#if defined(__AVX__)
      asm("" : "+v"(other));  // or it is loaded again for each tall line
#endif
      KW_UNROLL for (int i = 0; i < TALL; ++i) total[i][j] += vectors[i] * other;
    }
  };
  for (int k = 0; k + L::COUNT <= kc; k += L::COUNT) add(k, [](Vector v) { return v; });
  if (const int rest = kc % L::COUNT) {  // one more vector, less what it shares with the last
    Vector lane;
    for (int i = 0; i < L::COUNT; ++i) lane[i] = i;
    typedef decltype(lane < lane) Bits;
    const Bits is_new = lane >= A(L::COUNT - rest);
    add(kc - L::COUNT, [&](Vector v) { return Vector(Bits(v) & is_new); });
  }
  KW_UNROLL for (int i = 0; i < TALL; ++i) {
    KW_UNROLL for (int j = 0; j < WIDE; ++j) {
      A& sum = *accum.from(i, j).data;
      sum = L::total(total[i][j]) + (accum.adds ? sum : 0);
    }
  }
}

template <int WIDE, class A>
FUNCTION void dot_column(const Strip<A>& tall, const Strip<A>& wide, int column, int kc,
                         const AccumulatorTile<A>& accum) {
  for (int line = 0; line < tall.lines; line += 3) {
    const int left = tall.lines - line;
    const auto tile = left > 2   ? dot_tile<3, WIDE, A>
                      : left > 1 ? dot_tile<2, WIDE, A>
                                 : dot_tile<1, WIDE, A>;
    tile(tall.line(line), tall.line_step, wide.line(column), wide.line_step, kc,
         accum.from(line, column));
  }
}

template <class A>
FUNCTION void multiply_dots(const Strip<A>& tall, const Strip<A>& wide, int kc,
                            const AccumulatorTile<A>& accum) {
  int column = 0;
  for (; column + 4 <= wide.lines; column += 4) dot_column<4>(tall, wide, column, kc, accum);
  for (; column < wide.lines; ++column) dot_column<1>(tall, wide, column, kc, accum);
}

// Lines shorter than a vector are read with a mask, if their pitch has room for one.
template <class A>
__attribute__((noinline)) bool lines_are_finite(const A* data, int pitch, int lines, int count) {
  typedef Simd<A> L;
  typedef typename L::Vector Vector;
  if (pitch == count) count *= lines, lines = 1;
  Vector lane;
  for (int i = 0; i < L::COUNT; ++i) lane[i] = i;
  typedef decltype(lane < lane) Bits;
  Bits others = {};
  const auto add = [&](const A* place) { others |= Bits(L::at(place) - L::at(place)); };
  bool finite = true;
  for (; lines > 0; --lines, data += pitch) {
    for (int j = 0; j < count && pitch < L::COUNT && count < L::COUNT; ++j)
      finite &= isfinite(data[j]);
    _Pragma("GCC unroll 4") for (int j = 0; j < count - L::COUNT; j += L::COUNT) add(data + j);
    if (max(count, pitch) >= L::COUNT) add(data + max(count - L::COUNT, 0));
  }
  others &= lane < A(count);
  for (int i = 0; i < L::COUNT; ++i) finite &= others[i] == 0;
  return finite;
}
