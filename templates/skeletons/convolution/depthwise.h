// Depthwise convolution on a GPU. A thread keeps a patch of outputs in registers, for V channels,
// and reads x through the cache. Each row that it reads serves every row of the patch that it can.

template <int V>
struct Patch {
  Values<acc, PATCH_COLUMNS * V> rows[PATCH_ROWS];
};

// What a patch reads of one row of x, for TAPS neighbouring taps. A STRIDE of 0 stands for any.
template <int V, int TAPS, int STRIDE>
struct InputRow {
  enum {
    STEP = STRIDE ? STRIDE : 1,
    COLUMNS = (PATCH_COLUMNS - 1) * STEP + TAPS,
    // With "same" padding, vectors of four columns start this many before the first that is needed.
    LEAD = V == 1 && STRIDE ? 4 - TAPS / 2 : 0,
    LENGTH = (LEAD + COLUMNS * V + 3) / 4 * 4,
    // In the packed weights.
    TAP_STEP = V == 2 ? 2 * PAIRS_TOGETHER : 1,
    PACKED_ROW = V == 2 || TAPS == 1 ? TAPS * TAP_STEP : (TAPS + 3) / 4 * 4,
  };
  Vector<T, LENGTH> pack;
};

template <int N, int LENGTH>
FUNCTION void read_into(LOCAL Vector<T, LENGTH>& pack, int first, GLOBAL const T* from,
                        bool inside) {
  Vector<T, N> part = {};
  if (inside) part = load_aligned<N>(from);
  if (N == 1) {
    place(pack, first, slice(part, 0));
  } else {
    UNROLL for (int w = 0; w < int(sizeof(part) / 4); ++w)
      pack.word[first * sizeof(T) / 4 + w] = part.word[w];
  }
}

// `inside` has a bit for each column that is no padding.
template <int V, int TAPS, int STRIDE>
FUNCTION InputRow<V, TAPS, STRIDE> read_row(GLOBAL const T* from, int step, u32 inside,
                                            bool as_vectors) {
  typedef InputRow<V, TAPS, STRIDE> R;
  R row = {};
  from = settled(from);
  if (R::LEAD > 0 && as_vectors) {
    UNROLL for (int i = 0; i < R::LENGTH; i += 4)
      read_into<4>(row.pack, i, from + (i - R::LEAD), inside >> max(i - R::LEAD, 0) & 1);
  } else {
    UNROLL for (int i = 0; i < R::COLUMNS; ++i)
      read_into<V>(row.pack, R::LEAD + i * V, from + i64(i) * step, inside >> i & 1);
  }
  return row;
}

// Where a filter's packed weights start. Those of a pair alternate.
template <int V>
FUNCTION i64 packed_filter(PARAMETER DepthwiseLayout& layout, int filter) {
  enum { TOGETHER = V == 1 ? 1 : 2 * PAIRS_TOGETHER };
  return i64(filter / TOGETHER * TOGETHER) * layout.packed_taps + filter % TOGETHER;
}

template <int V, int TAPS>
FUNCTION Values<acc, TAPS * V> read_taps(GLOBAL const acc* from) {
  enum { AT_ONCE = V == 2 ? 2 : TAPS == 1 ? 1 : 4, APART = V == 2 ? PAIRS_TOGETHER : 1 };
  Values<acc, TAPS * V> taps;
  UNROLL for (int k = 0; k < TAPS * V; k += AT_ONCE) {
    const Vector<acc, AT_ONCE> pack = load_aligned<AT_ONCE>(from + k * APART);
    UNROLL for (int j = 0; j < AT_ONCE; ++j)
      if (k + j < TAPS * V) taps.of[k + j] = element(pack, j);
  }
  return taps;
}

// Where a pass starts to read x.
struct Pass {
  GLOBAL const T* from;
  int row;
  u32 inside;
};

template <int TAPS, int COLUMNS>
FUNCTION Pass start_pass(GLOBAL const T* x, PARAMETER Geometry& geometry, PARAMETER Sweep& sweep,
                         Place corner, int gap, int pass) {
  PARAMETER Axis* axes = geometry.axes;
  Place first = place_in(sweep.passes, pass);
  first.at[0] = sweep.first_tap + first.at[0] * TAPS;
  UNROLL for (int a = 0; a < AXES; ++a)
    first.at[a] = input_at(axes[a], corner.at[a], first.at[a]);
  u32 inside =
      (1u << clamp(axes[0].inputs - first.at[0], COLUMNS)) - (1u << clamp(-first.at[0], COLUMNS));
  if (gap > 1) {
    inside = 0;
    UNROLL for (int i = 0; i < COLUMNS; ++i)
      inside |= u32(is_below(first.at[0] + i * gap, axes[0].inputs)) << i;
  }
  return {x + offset_of(geometry.steps[0], 0, 0, first), first.at[1],
          is_below(first.at[2], axes[2].inputs) ? inside : 0};
}

// If only the upper half of a word were used, ptxas would wait for its load at once, to take that
// half out. So the lower half is mixed with `noise`, which is below 2^16 and no constant.
template <int V, int TAPS, int STRIDE>
FUNCTION void widen_row(LOCAL acc* values, InputRow<V, TAPS, STRIDE> row, u32 noise) {
  typedef InputRow<V, TAPS, STRIDE> R;
  if (sizeof(T) == 2 && R::LEAD % 2 == 1) row.pack.word[R::LEAD / 2] |= noise;
  UNROLL for (int i = 0; i < R::COLUMNS * V; ++i)
    values[i] = element(row.pack, R::LEAD + i);
}

template <int V, int TAPS, int STEP>
FUNCTION void add_row(LOCAL acc* sums, LOCAL const acc* values, Values<acc, TAPS * V> taps) {
  UNROLL for (int k = 0; k < TAPS; ++k) {
    UNROLL for (int j = 0; j < PATCH_COLUMNS * V; ++j)
      sums[j] += taps.of[k * V + j % V] * values[(j / V * STEP + k) * V + j % V];
  }
}

template <int V, int TAPS, int STRIDE>
FUNCTION void add_sweep(LOCAL Patch<V>& patch, PARAMETER DepthwiseLayout& layout,
                        PARAMETER Sweep& sweep, GLOBAL const T* x, GLOBAL const acc* weights,
                        Place corner) {
  typedef InputRow<V, TAPS, STRIDE> R;
  PARAMETER Geometry& geometry = layout.geometry;
  const int gap = STRIDE ? 1 : geometry.axes[0].stride, step = gap * geometry.steps[0].along[0];
  const i64 row_step = i64(layout.row_gap) * geometry.steps[0].along[1];
  weights += sweep.first_packed * R::TAP_STEP;
  NO_UNROLL for (int number = 0; number < sweep.all_passes;
                 ++number, weights += layout.rows_at_once * R::PACKED_ROW) {
    Pass pass = start_pass<TAPS, R::COLUMNS>(x, geometry, sweep, corner, gap, number);
    // Each turn starts to read a row, and multiplies the one before it meanwhile.
    R row = {};
    NO_UNROLL for (int r = 0; r <= layout.rows_read;
                   ++r, pass.from += row_step, pass.row += layout.row_gap) {
      acc values[R::COLUMNS * V];
      widen_row(values, row, layout.reads_vectors);
      const u32 inside = is_below(pass.row, geometry.axes[1].inputs) ? pass.inside : 0;
      if (r < layout.rows_read)
        row = read_row<V, TAPS, STRIDE>(pass.from, step, inside, layout.reads_vectors);
      UNROLL for (int p = 0; p < PATCH_ROWS; ++p) {
        const int tap_row = r - 1 - p * layout.row_shift;
        if (is_below(tap_row, layout.rows_at_once))
          add_row<V, TAPS, R::STEP>(patch.rows[p].of, values,
                                    read_taps<V, TAPS>(weights + tap_row * R::PACKED_ROW));
      }
    }
  }
}

// A sweep of passes of 3 by 3 taps at stride 1. They have too little arithmetic to hide a read,
// so all of their rows are read first. With one channel, they are read in vectors.
template <int V>
FUNCTION void add_squares(LOCAL Patch<V>& patch, PARAMETER DepthwiseLayout& layout,
                          GLOBAL const T* x, GLOBAL const acc* weights, Place corner) {
  typedef InputRow<V, 3, 1> R;
  enum { ROWS = PATCH_ROWS + 2 };
  PARAMETER Geometry& geometry = layout.geometry;
  NO_UNROLL for (int number = 0; number < layout.sweeps[0].all_passes;
                 ++number, weights += 3 * R::PACKED_ROW) {
    Pass pass = start_pass<3, R::COLUMNS>(x, geometry, layout.sweeps[0], corner, 1, number);
    Values<acc, 3 * V> taps[3];
    UNROLL for (int k = 0; k < 3; ++k)
      taps[k] = read_taps<V, 3>(weights + k * R::PACKED_ROW);
    R rows[ROWS] = {};
    if (pass.inside) {  // without a branch, ptxas would put some of the reads off
      UNROLL for (int r = 0; r < ROWS; ++r, pass.from += geometry.steps[0].along[1]) {
        const u32 inside = is_below(pass.row + r, geometry.axes[1].inputs) ? pass.inside : 0;
        rows[r] = read_row<V, 3, 1>(pass.from, geometry.steps[0].along[0], inside, V == 1);
      }
    }
    UNROLL for (int r = 0; r < ROWS; ++r) {
      acc values[R::COLUMNS * V];
      widen_row(values, rows[r], layout.reads_vectors);
      UNROLL for (int p = 0; p < PATCH_ROWS; ++p)
        if (is_below(r - p, 3)) add_row<V, 3, 1>(patch.rows[p].of, values, taps[r - p]);
    }
  }
}

// In the full copy of the epilogue the rows move up, so that it is compiled for only one.
template <bool IS_PLAIN, int V, class Run>
FUNCTION void finish_patch(LOCAL Patch<V>& patch, Run run, PARAMETER Axis* axes) {
  const int rows = min(axes[1].outputs - run.place.at[1], int(PATCH_ROWS));
  run.template start<IS_PLAIN>(axes[0].outputs - run.place.at[0], V,
                               V == 2 ? ALONG_FILTERS : ANY_ORDER);
  UNROLL for (int p = 0; IS_PLAIN && p < PATCH_ROWS; ++p, run.next_row()) {
    if (p > 0 && p >= rows) return;
    run.template finish<true>(patch.rows[p]);
  }
  NO_UNROLL for (int p = 0; !IS_PLAIN && p < rows; ++p, run.next_row()) {
    run.template finish<false>(patch.rows[0]);
    UNROLL for (int later = 1; later < PATCH_ROWS; ++later)
      patch.rows[later - 1] = patch.rows[later];
  }
}

template <int V>
FUNCTION void convolve_patch(Arrays arrays, PARAMETER Scalars& scalars,
                             PARAMETER DepthwiseLayout& layout, GLOBAL const T* x,
                             GLOBAL const acc* packed, u32 block, int thread_index) {
  PARAMETER Geometry& geometry = layout.geometry;
  u32 image = block, index = fast_divmod(image, layout.blocks) * DEPTHWISE_THREADS + thread_index;
  if (index >= u32(layout.threads)) return;
  const int lane = fast_divmod(index, layout.lanes);
  Place corner;
  corner.at[0] = fast_divmod(index, layout.patches[0]) * PATCH_COLUMNS;
  corner.at[1] = fast_divmod(index, layout.patches[1]) * PATCH_ROWS;
  // Threads that run at about the same time read neighbouring memory.
  const int slab = V == 2 ? fast_divmod(index, layout.slabs) : 0;
  corner.at[2] = fast_divmod(index, layout.patches[2]);
  const int filter = ((slab + index) * int(layout.lanes.size) + lane) * V;
  if (filter >= geometry.groups * int(geometry.filters.size)) return;

  kw::await_earlier_kernel();
  Patch<V> patch = {};
  x += image * geometry.steps[0].image +
       divide_narrow(filter, geometry.filters) * geometry.steps[0].channel;
  GLOBAL const acc* weights = packed + packed_filter<V>(layout, filter);
  PARAMETER Sweep& sweep = layout.sweeps[0];
  if (!kw::DTypeTraits<acc>::IS_F64) {
    if (geometry.axes[0].stride == 2) {
      add_sweep<V, 3, 2>(patch, layout, sweep, x, weights, corner);
    } else if (sweep.taps_at_once == 7) {
      add_sweep<V, 7, 1>(patch, layout, sweep, x, weights, corner);
    } else if (sweep.taps_at_once == 5) {
      add_sweep<V, 5, 1>(patch, layout, sweep, x, weights, corner);
    } else if (kw::DTypeTraits<T>::IS_HALF && layout.rows_at_once == 3 && layout.row_shift == 1 &&
               (V == 2 || layout.reads_vectors)) {
      add_squares<V>(patch, layout, x, weights, corner);
    } else {
      add_sweep<V, 3, 1>(patch, layout, sweep, x, weights, corner);
    }
  }
  add_sweep<V, 1, 0>(patch, layout, layout.sweeps[1], x, weights, corner);

  typedef OutputRun<PATCH_COLUMNS, V, DepthwiseLayout> Run;
  const Run run = {arrays, &scalars, &layout, image, settled(filter), corner};
  const bool is_doubtful = has_doubts<PATCH_ROWS * Run::N>(&patch, false, scalars);
  run.template scale<PATCH_ROWS>(patch.rows, V, is_doubtful, false);
  if (kw_is_plain(scalars)) return finish_patch<true>(patch, run, geometry.axes);
  finish_patch<false>(patch, run, geometry.axes);
}

// Widens one weight, and puts it where `add_sweep` reads it.
FUNCTION void pack_depthwise(GLOBAL const T* weight, GLOBAL acc* packed,
                             PARAMETER DepthwiseLayout& layout, u32 index) {
  PARAMETER Geometry& geometry = layout.geometry;
  const u32 slot = index % u32(layout.packed_taps), filter = index / u32(layout.packed_taps);
  PARAMETER Sweep& sweep = layout.sweeps[slot >= u32(layout.sweeps[1].first_packed)];
  const u32 row = (slot - sweep.first_packed) / sweep.packed_row,
            column = (slot - sweep.first_packed) % sweep.packed_row;
  const u32 pass = row / layout.rows_at_once;
  if (filter >= u32(geometry.groups * geometry.filters.size) || pass >= u32(sweep.all_passes) ||
      column >= u32(sweep.taps_at_once))
    return;
  Place tap = place_in(sweep.passes, pass);
  tap.at[0] = sweep.first_tap + tap.at[0] * sweep.taps_at_once + column;
  tap.at[1] += row % layout.rows_at_once;
  const i64 to =
      layout.in_pairs ? packed_filter<2>(layout, filter) + slot * 2 * PAIRS_TOGETHER : i64(index);
  packed[to] = element(load_aligned<1>(weight + offset_of(geometry.steps[1], filter, 0, tap)), 0);
}
