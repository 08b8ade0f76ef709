// The microkernels of the CPU's direct convolution, which all dtypes share. They differ from a
// product's in that they find x through tables of offsets.

// Term k of the output at `position` is halo[position + terms[k]].
template <class A>
struct HaloTerms {
  const A* halo;
  const int* terms;
  int count;
};

// Outputs, or the first of each vector of them, by their offsets in the halo.
struct HaloPositions {
  const int* offsets;
  int count;
};

template <class A>
FUNCTION void add_vector(A* place, const typename Simd<A>::Vector& total, bool adds) {
  Simd<A>::at(place) = adds ? total + Simd<A>::at(place) : total;
}

// LINES positions at a time by VECTORS of filters, from a panel of weights. With IS_DEPTHWISE each
// lane has its own channel of x.
template <int LINES, int VECTORS, bool IS_DEPTHWISE, class A>
__attribute__((noinline)) void convolve_filters(const HaloTerms<A> x, const HaloPositions positions,
                                                const A* panel, AccumulatorTile<A> accum,
                                                Prefetcher& next) {
  typedef Simd<A> L;
  for (int p = 0; p < positions.count; p += LINES, accum = accum.from(LINES, 0)) {
    typename L::Vector total[LINES][VECTORS] = {}, weights[VECTORS];
    const A *windows[LINES], *row = panel;
    KW_UNROLL for (int i = 0; i < LINES; ++i) {
      windows[i] = x.halo + positions.offsets[p + i];
      asm("" : "+r"(windows[i]));  // or each term's address takes an addition
      if (!IS_DEPTHWISE) __builtin_prefetch(accum.from(i, 0).data, 1);
    }
    const int* term = x.terms;
    const auto multiply = [&]() __attribute__((always_inline)) {
      KW_UNROLL for (int j = 0; j < VECTORS; ++j) weights[j] = L::at(row + j * L::COUNT);
      row += CPU_NR<A>;
      KW_UNROLL for (int i = 0; i < LINES; ++i) {
        KW_UNROLL for (int j = 0; j < VECTORS; ++j) {
          if constexpr (IS_DEPTHWISE)
            total[i][j] += L::at(windows[i] + *term + j * L::COUNT) * weights[j];
          else
            total[i][j] += windows[i][*term] * weights[j];
        }
      }
      ++term;
    };
    if constexpr (LINES == CPU_MR && VECTORS == TILE_VECTORS && !IS_DEPTHWISE) {
      next.beside(x.count, multiply);
    } else {
      for (int k = 0; k < x.count; ++k) multiply();
    }
    KW_UNROLL for (int i = 0; i < LINES; ++i) {
      KW_UNROLL for (int j = 0; j < VECTORS; ++j)
          add_vector(accum.from(i, j * L::COUNT).data, total[i][j], accum.adds);
    }
  }
}

// The number of positions is even.
template <bool IS_DEPTHWISE, int VECTORS = TILE_VECTORS, class A>
FUNCTION void convolve_panel(HaloTerms<A> x, const HaloPositions positions, const A* panel,
                             int filters, AccumulatorTile<A> accum, Prefetcher& next) {
  constexpr int COUNT = Simd<A>::COUNT;
  if (filters > (VECTORS - 1) * COUNT) {
    const int most = positions.count / CPU_MR * CPU_MR;
    convolve_filters<CPU_MR, VECTORS, IS_DEPTHWISE>(x, {positions.offsets, most}, panel, accum,
                                                    next);
    convolve_filters<2, VECTORS, IS_DEPTHWISE>(
        x, {positions.offsets + most, positions.count - most}, panel, accum.from(most, 0), next);
  } else if constexpr (VECTORS > 1) {
    for (int done = 0; done < filters; done += VECTORS / 2 * COUNT)
      convolve_panel<IS_DEPTHWISE, VECTORS / 2, A>({x.halo + IS_DEPTHWISE * done, x.terms, x.count},
                                                   positions, panel + done, filters - done,
                                                   accum.from(0, done), next);
  }
}

// LINES filters by VECTORS of positions at a time. A filter's accumulators lie as the halo does.
template <int LINES, int VECTORS, class A>
__attribute__((noinline)) void convolve_positions(const HaloTerms<A> x, const HaloPositions vectors,
                                                  const Strip<A> filters,
                                                  const AccumulatorTile<A> accum) {
  typedef Simd<A> L;
  for (int p = 0; p < vectors.count; p += VECTORS) {
    typename L::Vector total[LINES][VECTORS] = {}, inputs[VECTORS];
    const A* windows[VECTORS];
    KW_UNROLL for (int j = 0; j < VECTORS; ++j) {
      windows[j] = x.halo + vectors.offsets[p + j];
      asm("" : "+r"(windows[j]));
    }
    _Pragma("GCC unroll 2") for (i64 k = 0; k < x.count; ++k) {
      KW_UNROLL for (int j = 0; j < VECTORS; ++j) inputs[j] = L::at(windows[j] + x.terms[k]);
      KW_UNROLL for (int i = 0; i < LINES; ++i) {
        KW_UNROLL for (int j = 0; j < VECTORS; ++j) total[i][j] += filters.line(i)[k] * inputs[j];
      }
    }
    KW_UNROLL for (int j = 0; j < VECTORS; ++j) {
      A* const first = accum.data + vectors.offsets[p + j];
      KW_UNROLL for (int i = 0; i < LINES; ++i)
          add_vector(first + i * accum.pitch, total[i][j], accum.adds);
    }
  }
}

// For up to CPU_MR filters. The list of vectors is padded to a multiple of 4.
template <class A>
FUNCTION void convolve_strip(const HaloTerms<A>& x, const HaloPositions& vectors, Strip<A> filters,
                             const AccumulatorTile<A>& accum) {
  for (int done = 0, lines; done < filters.lines; done += lines) {
    const int left = filters.lines - done;
    lines = left >= CPU_MR ? CPU_MR : left >= 4 ? 4 : min(left, 2);
    const auto kernel = lines == CPU_MR ? convolve_positions<CPU_MR, TILE_VECTORS, A>
                        : lines == 4    ? convolve_positions<4, TILE_VECTORS, A>
                        : lines == 2    ? convolve_positions<2, 4, A>
                                        : convolve_positions<1, 4, A>;
    kernel(x, vectors, {filters.line(done), filters.line_step, 1, lines}, accum.from(done, 0));
  }
}
