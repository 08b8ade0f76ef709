// Launches depthwise.h's kernels.

// The columns of each pass of the first sweep, or 0 if it has none. `convolve_patch` has a loop for
// each answer.
inline int taps_at_once(const Call& call, const Axis& axis) {
  if (call.dtype == DType::f64 || axis.dilation > 1 || axis.stride > 2 || axis.taps < 3) return 0;
  if (axis.stride == 2) return 3;
  const auto passes = [&](int taps) { return axis.taps / taps + axis.taps % taps; };
  return std::min({7, 5, 3}, [&](int a, int b) { return passes(a) < passes(b); });
}

// A sweep of `count` passes along axis 0, whose packed taps come after those so far.
inline Sweep add_sweep(DepthwiseLayout& layout, int first_tap, int taps, int count) {
  const Axis* axes = layout.geometry.axes;
  const int down = axes[1].taps / layout.rows_at_once;
  const i32 packed_row = i32(round_up(taps, layout.in_pairs || taps == 1 ? 1 : 4));
  const Sweep sweep = {{extent_of(count), extent_of(down)},
                       count * down * axes[2].taps,
                       first_tap,
                       taps,
                       layout.packed_taps,
                       packed_row};
  layout.packed_taps += i32(round_up(i64(sweep.all_passes) * layout.rows_at_once * packed_row, 4));
  return sweep;
}

inline void plan_passes(const Call& call, DepthwiseLayout& layout) {
  const Axis &columns = layout.geometry.axes[0], &rows = layout.geometry.axes[1];
  const bool shares_rows = rows.dilation == 1 && rows.stride <= rows.taps;
  layout.rows_at_once = shares_rows ? rows.taps : 1;
  layout.row_gap = shares_rows ? 1 : rows.stride;
  layout.row_shift = shares_rows ? rows.stride : 1;
  layout.rows_read =
      (std::min<i32>(PATCH_ROWS, rows.outputs) - 1) * layout.row_shift + layout.rows_at_once;
  const int taps = taps_at_once(call, columns), count = taps ? columns.taps / taps : 0;
  layout.packed_taps = 0;
  layout.sweeps[0] = add_sweep(layout, 0, taps, count);
  layout.sweeps[1] = add_sweep(layout, taps * count, 1, columns.taps - taps * count);
  layout.reads_vectors = columns.taps == taps && columns.before == columns.taps / 2 &&
                         vector_along(call, layout.geometry, 0, false, columns.inputs) >= 4;
}

// Enough neighbouring channels or pairs to fill memory's sectors, and a divisor of them if one is.
inline i64 lanes_for(i64 units) {
  for (i64 lanes : {32, 16, 24})
    if (units % lanes == 0) return lanes;
  return even_part(units, 32);
}

inline bool run_depthwise(Call& call, const Convolution& convolution) {
  DepthwiseLayout layout;
  const i64 images = describe(call, convolution, 2, layout);
  Geometry& geometry = layout.geometry;
  const i64 filters = convolution.groups * convolution.filters;
  if (!images || layout.fallback.size_k * (filters + 2 * PAIRS_TOGETHER) > kMost) return false;

  layout.in_pairs = find_vectors(call, geometry, filters, PATCH_COLUMNS) > 1 &&
                    call.dtype != DType::f64 && convolution.filters == 1 &&
                    vector_along(call, geometry, 0, true, filters) > 1;
  plan_passes(call, layout);
  const i64 units = layout.in_pairs ? filters / 2 : filters;
  layout.lanes = extent_of(convolution.windows.channels_fastest ? lanes_for(units) : 1);
  layout.slabs = extent_of(divide_up(units, layout.lanes.size));
  i64 threads = layout.lanes.size * layout.slabs.size;
  const int patch[AXES] = {PATCH_COLUMNS, PATCH_ROWS, 1};
  for (int a = 0; a < AXES; ++a) {
    layout.patches[a] = extent_of(divide_up(geometry.axes[a].outputs, patch[a]));
    threads *= layout.patches[a].size;
  }
  layout.threads = i32(threads);
  layout.blocks = extent_of(divide_up(threads, DEPTHWISE_THREADS));
  const i64 blocks = images * layout.blocks.size;
  if ((threads | blocks) >> 31) return false;

  const i64 weights = sizes::multiply(round_up(filters, layout.in_pairs ? 2 * PAIRS_TOGETHER : 1),
                                      layout.packed_taps);
  const Buffer packed = call.workspace(sizes::multiply(weights, size_of(acc_of(call.dtype))));
  call.launch_blocks("pack_depthwise", divide_up(weights, PACKING_THREADS), PACKING_THREADS, layout,
                     &packed);
  call.overlap_next_launch();
  call.launch_blocks(layout.in_pairs ? "depthwise_pairs" : "depthwise", blocks, DEPTHWISE_THREADS,
                     layout, &packed);
  return true;
}
