// The CPU's inner loops, on values of an accumulator's type. All dtypes share them.

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, TILE_VECTORS = 4 };  // 24 of 32 registers hold sums
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, TILE_VECTORS = 2 };  // 12 of 16
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, TILE_VECTORS = 4 };
#else
enum { VECTOR_BYTES = 16, TILE_VECTORS = 2 };
#endif

#define KW_UNROLL _Pragma("GCC unroll 8")

template <class A, int N = VECTOR_BYTES / sizeof(A)>
struct Lanes {
  static constexpr int COUNT = N, PANEL = N * TILE_VECTORS;
  typedef A Vector __attribute__((vector_size(N * sizeof(A))));
  typedef A Unaligned __attribute__((vector_size(N * sizeof(A)), aligned(sizeof(A))));

  static FUNCTION const Unaligned& at(const A* place) { return *(const Unaligned*)place; }
  static FUNCTION Unaligned& at(A* place) { return *(Unaligned*)place; }

  static FUNCTION A total(const Vector& v) {
    if constexpr (N == 2) {
      return v[0] + v[1];
    } else {
      typename Lanes<A, N / 2>::Vector halves[2];
      __builtin_memcpy(halves, &v, sizeof v);
      return Lanes<A, N / 2>::total(halves[0] + halves[1]);
    }
  }
};

// Some lines of a factor, over a chunk of the depth.
template <class A>
struct Strip {
  const A* data;
  i64 line_step, depth_step;
  int lines;

  FUNCTION const A* line(int index) const { return data + index * line_step; }
};

// The wide side as groups of Lanes::PANEL neighbouring lines. Whole vectors of it can be read.
template <class A>
struct Panels {
  const A* data;
  i64 panel_step, depth_step;
  int lines;
};

// Where products go: a row for each tall line, with room for whole vectors.
template <class A>
struct Sums {
  A* data;
  int pitch;
  bool adds;  // to those of earlier chunks

  FUNCTION Sums from(int tall, int wide) const { return {data + tall * pitch + wide, pitch, adds}; }
};

// Transposes four lines at four depths.
template <class A>
FUNCTION void turn_square(const A* from, i64 from_step, A* to, i64 to_step) {
  typedef Lanes<A, 4> Four;
  typename Four::Vector in[4], mixed[4];
  KW_UNROLL for (int i = 0; i < 4; ++i) in[i] = Four::at(from + i * from_step);
  KW_UNROLL for (int i = 0; i < 4; i += 2) {
    const auto &p = in[i], &q = in[i + 1];
    mixed[i / 2] = typename Four::Vector{p[0], q[0], p[1], q[1]};
    mixed[i / 2 + 2] = typename Four::Vector{p[2], q[2], p[3], q[3]};
  }
  KW_UNROLL for (int i = 0; i < 4; i += 2) {
    const auto &p = mixed[i], &q = mixed[i + 1];
    Four::at(to + i * to_step) = typename Four::Vector{p[0], p[1], q[0], q[1]};
    Four::at(to + (i + 1) * to_step) = typename Four::Vector{p[2], p[3], q[2], q[3]};
  }
}

// Copies a strip that has a step of 1 into dense panels, and fills the last vector with zeros.
template <class A>
__attribute__((noinline)) void arrange(const Strip<A> strip, int depth, A* panels) {
  typedef Lanes<A> L;
  const auto place = [&](unsigned line, int k) {
    return panels + (line / L::PANEL * depth + k) * L::PANEL + line % L::PANEL;
  };
  if (strip.lines % L::COUNT)
    for (int k = 0; k < depth; ++k) L::at(place(strip.lines & -L::COUNT, k)) = typename L::Vector{};

  int done = 0;
  if (strip.line_step == 1) {
    done = strip.lines & -L::COUNT;
    for (int k = 0; k < depth; ++k)
      for (int line = 0; line < done; line += L::COUNT) {
        const A* const from = strip.data + k * strip.depth_step + line;
        __builtin_prefetch(from + 4 * strip.depth_step);
        L::at(place(line, k)) = L::at(from);
      }
  } else {
    for (; done + 4 <= strip.lines; done += 4) {
      const A* const from = strip.line(done);
      int k = 0;
      for (; k + 4 <= depth; k += 4) {
        __builtin_prefetch(from + (4 + k / 4 % 4) * strip.line_step + k);
        turn_square(from + k, strip.line_step, place(done, k), L::PANEL);
      }
      for (; k < depth; ++k)
        for (int i = 0; i < 4; ++i) place(done, k)[i] = from[i * strip.line_step + k];
    }
  }
  for (; done < strip.lines; ++done)
    for (int k = 0; k < depth; ++k) *place(done, k) = strip.line(done)[k * strip.depth_step];
}

// The outer products of LINES elements and VECTORS vectors, summed over the depth in registers.
template <int LINES, int VECTORS, class A>
FUNCTION void outer_tile(const A* tall, const Strip<A>& strip, const A* wide, i64 wide_step,
                         int depth, const Sums<A>& sums) {
  typedef Lanes<A> L;
  typename L::Vector total[LINES][VECTORS], vectors[VECTORS];
  KW_UNROLL for (int i = 0; i < LINES; ++i) {
    KW_UNROLL for (int j = 0; j < VECTORS; ++j) {
      total[i][j] = typename L::Vector{};
      if (j * VECTOR_BYTES % 64 == 0) __builtin_prefetch(sums.from(i, j * L::COUNT).data, 1);
    }
  }
  _Pragma("GCC unroll 2") for (; depth > 0; --depth, tall += strip.depth_step, wide += wide_step) {
    KW_UNROLL for (int j = 0; j < VECTORS; ++j) vectors[j] = L::at(wide + j * L::COUNT);
    KW_UNROLL for (int i = 0; i < LINES; ++i) {
      const A element = tall[i * strip.line_step];
      KW_UNROLL for (int j = 0; j < VECTORS; ++j) total[i][j] += element * vectors[j];
    }
  }
  KW_UNROLL for (int i = 0; i < LINES; ++i) {
    KW_UNROLL for (int j = 0; j < VECTORS; ++j) {
      A* const place = sums.from(i, j * L::COUNT).data;
      L::at(place) = sums.adds ? total[i][j] + L::at(place) : total[i][j];
    }
  }
}

// LINES tall lines stay in the first cache while every panel passes.
template <int LINES, class A>
__attribute__((noinline)) void outer_row(const Strip<A> strip, int line, const Panels<A> panels,
                                         int depth, const Sums<A> sums) {
  typedef Lanes<A> L;
  const A *const tall = strip.line(line), *wide = panels.data;
  int done = 0;
  // The next tall lines may be far away, so some of them are fetched beside each panel.
  constexpr int CACHE_LINE = 64 / sizeof(A), AT_ONCE = (TILE_VECTORS * VECTOR_BYTES + 63) / 64;
  int fetched = strip.depth_step == 1 ? 0 : depth;
  for (; panels.lines - done > L::PANEL - L::COUNT; done += L::PANEL, wide += panels.panel_step) {
    for (int n = 0; n < AT_ONCE && fetched < depth; ++n, fetched += CACHE_LINE)
      KW_UNROLL for (int i = 0; i < LINES; ++i)
          __builtin_prefetch(strip.line(line + LINES + i) + fetched, 0, 2);
    outer_tile<LINES, TILE_VECTORS>(tall, strip, wide, panels.depth_step, depth,
                                    sums.from(line, done));
  }
  if (TILE_VECTORS > 2 && panels.lines - done > L::COUNT) {
    outer_tile<LINES, 2>(tall, strip, wide, panels.depth_step, depth, sums.from(line, done));
    done += 2 * L::COUNT, wide += 2 * L::COUNT;
  }
  if (done < panels.lines)
    outer_tile<LINES, 1>(tall, strip, wide, panels.depth_step, depth, sums.from(line, done));
}

template <class A>
FUNCTION void multiply_outer(const Strip<A>& strip, const Panels<A>& panels, int depth,
                             const Sums<A>& sums) {
  int line = 0;
  for (; line + CPU_TILE_LINES <= strip.lines; line += CPU_TILE_LINES)
    outer_row<CPU_TILE_LINES>(strip, line, panels, depth, sums);
  if (line + 4 <= strip.lines) outer_row<4>(strip, line, panels, depth, sums), line += 4;
  if (line + 2 <= strip.lines) outer_row<2>(strip, line, panels, depth, sums), line += 2;
  if (line < strip.lines) outer_row<1>(strip, line, panels, depth, sums);
}

// The dot products of TALL lines with WIDE lines, which are dense and at least a vector long.
template <int TALL, int WIDE, class A>
__attribute__((noinline)) void dot_tile(const A* tall, i64 tall_step, const A* wide, i64 wide_step,
                                        int depth, const Sums<A>& sums) {
  typedef Lanes<A> L;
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
  for (int k = 0; k + L::COUNT <= depth; k += L::COUNT) add(k, [](Vector v) { return v; });
  if (const int rest = depth % L::COUNT) {  // one more vector, less what it shares with the last
    Vector lane;
    for (int i = 0; i < L::COUNT; ++i) lane[i] = i;
    typedef decltype(lane < lane) Bits;
    const Bits is_new = lane >= A(L::COUNT - rest);
    add(depth - L::COUNT, [&](Vector v) { return Vector(Bits(v) & is_new); });
  }
  KW_UNROLL for (int i = 0; i < TALL; ++i) {
    KW_UNROLL for (int j = 0; j < WIDE; ++j) {
      A& sum = *sums.from(i, j).data;
      sum = L::total(total[i][j]) + (sums.adds ? sum : 0);
    }
  }
}

template <int WIDE, class A>
FUNCTION void dot_column(const Strip<A>& tall, const Strip<A>& wide, int column, int depth,
                         const Sums<A>& sums) {
  for (int line = 0; line < tall.lines; line += 3) {
    const int left = tall.lines - line;
    const auto tile = left > 2   ? dot_tile<3, WIDE, A>
                      : left > 1 ? dot_tile<2, WIDE, A>
                                 : dot_tile<1, WIDE, A>;
    tile(tall.line(line), tall.line_step, wide.line(column), wide.line_step, depth,
         sums.from(line, column));
  }
}

template <class A>
FUNCTION void multiply_dots(const Strip<A>& tall, const Strip<A>& wide, int depth,
                            const Sums<A>& sums) {
  int column = 0;
  for (; column + 4 <= wide.lines; column += 4) dot_column<4>(tall, wide, column, depth, sums);
  for (; column < wide.lines; ++column) dot_column<1>(tall, wide, column, depth, sums);
}
