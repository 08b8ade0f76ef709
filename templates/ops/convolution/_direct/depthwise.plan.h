// Launches depthwise.h's kernels.

// The columns of the window that one pass takes. `convolve_patch` has a loop for each answer.
inline int taps_at_once(const Call& call, const Axis& axis) {
  if (call.dtype == DType::f64 || axis.dilation > 1 || axis.stride > 2) return 1;
  for (int taps : {7, 5, 3})
    if (axis.taps % taps == 0 && (axis.stride == 1 || taps == 3)) return taps;
  return 1;
}

inline void plan_passes(const Call& call, DepthwiseLayout& layout) {
  const Axis &columns = layout.geometry.axes[0], &rows = layout.geometry.axes[1];
  const bool shares_rows = rows.dilation == 1 && rows.stride <= rows.taps;
  layout.taps_at_once = taps_at_once(call, columns);
  layout.rows_at_once = shares_rows ? rows.taps : 1;
  layout.row_gap = shares_rows ? 1 : rows.stride;
  layout.row_shift = shares_rows ? rows.stride : 1;
  layout.rows_read =
      (std::min<i32>(PATCH_ROWS, rows.outputs) - 1) * layout.row_shift + layout.rows_at_once;
  layout.passes[0] = extent_of(columns.taps / layout.taps_at_once);
  layout.passes[1] = extent_of(rows.taps / layout.rows_at_once);
  layout.all_passes =
      i32(layout.passes[0].size * layout.passes[1].size * layout.geometry.axes[2].taps);
  layout.packed_row =
      i32(round_up(layout.taps_at_once, layout.in_pairs || layout.taps_at_once == 1 ? 1 : 4));
  layout.packed_taps = layout.all_passes * layout.rows_at_once * layout.packed_row;
  layout.reads_vectors = columns.taps == layout.taps_at_once &&
                         columns.before == columns.taps / 2 && columns.inputs % 4 == 0 &&
                         has_vectors(call, 0, layout.geometry.x, false, 4);
}

// Enough neighbouring channels or pairs to fill memory's sectors, and a divisor of them if one is.
inline i64 lanes_for(i64 units) {
  for (i64 lanes : {32, 16, 24})
    if (units % lanes == 0) return lanes;
  return even_part(units, 32);
}

inline bool run_depthwise(Call& call, const Convolution& convolution) {
  const Problem problem = problem_of(call, convolution, 2);
  const Geometry& geometry = problem.geometry;
  const i64 filters = convolution.groups * convolution.filters;
  if (!problem.fits || taps_of(geometry) * (filters + 2 * PAIRS_TOGETHER) > kMost) return false;

  DepthwiseLayout layout;
  layout.geometry = geometry;
  layout.in_pairs = call.dtype != DType::f64 && geometry.filters == 1 && filters % 2 == 0 &&
                    has_vectors(call, 0, geometry.x, true, 2) &&
                    has_vectors(call, 3, geometry.residual, true, 2) &&
                    has_vectors(call, 4, geometry.result, true, 2);
  plan_passes(call, layout);
  const i64 units = layout.in_pairs ? filters / 2 : filters;
  layout.lanes = extent_of(has_fastest_channels(geometry.x) ? lanes_for(units) : 1);
  layout.slabs = extent_of(divide_up(units, layout.lanes.size));
  layout.multiplier = extent_of(geometry.filters);
  i64 threads = layout.lanes.size * layout.slabs.size;
  const int patch[AXES] = {PATCH_COLUMNS, PATCH_ROWS, 1};
  for (int a = 0; a < AXES; ++a) {
    layout.patches[a] = extent_of(divide_up(geometry.axes[a].outputs, patch[a]));
    threads *= layout.patches[a].size;
  }
  layout.threads = i32(threads);
  layout.blocks = extent_of(divide_up(threads, DEPTHWISE_THREADS));
  const i64 blocks = problem.images * layout.blocks.size;
  if ((threads | blocks) >> 31) return false;

  const i64 weights =
      round_up(filters, layout.in_pairs ? 2 * PAIRS_TOGETHER : 1) * layout.packed_taps;
  const Buffer packed = call.workspace(weights * size_of(acc_of(call.dtype)));
  call.launch_blocks("pack_depthwise", divide_up(weights, PACKING_THREADS), PACKING_THREADS, layout,
                     &packed);
  call.launch_blocks(layout.in_pairs ? "depthwise_pairs" : "depthwise", blocks, DEPTHWISE_THREADS,
                     layout, &packed);
  return true;
}
