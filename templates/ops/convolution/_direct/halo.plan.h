// Launches halo.h's kernels.

// Groups that are much smaller than a tile are joined, with zeros for the weights between them.
inline void join_groups(const Call& call, HaloLayout& layout) {
  Geometry& geometry = layout.geometry;
  for (int a = 0; a < AXES; ++a) layout.taps[a] = extent_of(geometry.axes[a].taps);
  layout.own_channels = extent_of(geometry.channels);
  layout.own_filters = extent_of(geometry.filters);
  const int width = call.device_info().narrow_tiles ? 8 : 16;
  layout.joined = std::max(width / std::max(geometry.channels, geometry.filters), 1);
  while (geometry.groups % layout.joined != 0) --layout.joined;
  geometry.groups /= layout.joined;
  geometry.channels *= layout.joined;
  geometry.filters *= layout.joined;
}

// A group's filters are padded to a tile of columns, or to those of whole blocks.
inline void plan_columns(const Call& call, HaloLayout& layout) {
  const Geometry& geometry = layout.geometry;
  layout.warps_across = divide_up(geometry.filters, WARP_COLUMNS) % 2 == 0 ? 2 : 1;
  const i64 columns = layout.warps_across * WARP_COLUMNS;
  const i64 tile = geometry.filters <= 8 && call.device_info().narrow_tiles ? 8 : 16;
  layout.span = extent_of(geometry.filters <= tile ? tile : round_up(geometry.filters, columns));
  layout.slabs = extent_of(divide_up(geometry.groups * layout.span.size, columns));
}

inline void plan_lines(const Call& call, HaloLayout& layout) {
  const Geometry& geometry = layout.geometry;
  const Axis& columns = geometry.axes[0];
  const i64 plain = divide_up(geometry.channels, 8);
  const i64 folded = divide_up(i64(geometry.channels) * columns.taps, 8);
  const bool folds = geometry.groups == 1 && geometry.channels <= 6 && columns.taps > 1 &&
                     columns.dilation == 1 && folded <= MOST_FOLDED_OCTETS &&
                     is_small(i64(columns.taps) * geometry.x.along[0]);
  layout.folded = folds ? columns.taps : 1;
  layout.column_gap = folds ? columns.stride : 1;
  const i64 groups = std::clamp<i64>(WARP_COLUMNS / layout.span.size, 1, geometry.groups);
  const i64 most = std::clamp<i64>(MOST_WINDOW_OCTETS / taps_of(geometry), 1, 4 / groups);
  layout.group_octets = extent_of(folds ? folded : even_part(plain, most));
  layout.chunks = folds ? 1 : i32(divide_up(plain, layout.group_octets.size));
  layout.line_octets = extent_of(groups * layout.group_octets.size);
  layout.pitch = i32(layout.line_octets.size | 1) * 8;  // an odd number of octets spreads the banks
  layout.channels = extent_of(geometry.channels);
  for (int e = 0; e < (folds ? folded * 8 : 8); ++e)
    layout.element_offsets[e] = i32(e / geometry.channels * i64(geometry.x.along[0]) +
                                    e % geometry.channels * geometry.x.channel);
  layout.vector = 1;
  for (int vector : {4, 8})
    if (layout.folded == 1 && geometry.channels % vector == 0 &&
        has_vectors(call, 0, geometry.x, true, vector))
      layout.vector = vector;
}

// Picks the box of outputs that takes the least work, if the halo of any fits.
inline bool plan_box(HaloLayout& layout) {
  const Axis* axes = layout.geometry.axes;
  const i64 most_positions = HALO_WARPS / layout.warps_across * WARP_POSITIONS;
  const i64 most_lines = (HALO_OCTETS - 1) * 8 / layout.pitch;
  const auto halo_of = [&](int a, i64 outputs) {
    return a == 0 && layout.folded > 1 ? outputs : reach_of(axes[a], outputs);
  };
  // The most outputs along axis a, for a box that has `positions` and `lines` without it.
  const auto room = [&](int a, i64 positions, i64 lines) -> i64 {
    const i64 spare = most_lines / lines - reach_of(axes[a], 1);
    if (spare < 0) return 0;
    const i64 most = std::min(most_positions / positions, spare / axes[a].stride + 1);
    return even_part(axes[a].outputs, most);
  };
  const int run = layout.result_channels_fastest ? 1 : 4;
  double least = 0;
  i64 best[AXES] = {};
  for (i64 limit = 4; limit <= most_positions && limit < 2 * axes[0].outputs + 4; limit *= 2) {
    const i64 across = round_up(even_part(axes[0].outputs, limit), run), width = halo_of(0, across);
    if (width > most_lines) break;
    for (i64 planes : {1, 2, 4}) {
      if (planes > 1 && (axes[2].taps == 1 || across * planes > most_positions)) break;
      const i64 down = room(1, across * planes, width * halo_of(2, planes));
      if (down == 0) break;
      const i64 box[AXES] = {across, down, room(2, across * down, width * halo_of(1, down))};
      // Where columns are neighbours in memory, each row wastes a part of a sector at either end.
      const i64 waste = layout.x_channels_fastest ? 0 : 16 / layout.column_gap;
      double work =
          (width + waste) * halo_of(1, down) * halo_of(2, box[2]) * layout.line_octets.size +
          HALO_OCTETS / 2;
      for (int a = 0; a < AXES; ++a) work *= divide_up(axes[a].outputs, box[a]);
      if (least == 0 || work <= least) least = work, std::copy_n(box, AXES, best);
    }
  }
  if (least == 0) return false;

  layout.positions = 1;
  i32 lines = 1;
  for (int a = 0; a < AXES; ++a) {
    layout.box[a] = extent_of(best[a]);
    layout.boxes[a] = extent_of(divide_up(axes[a].outputs, best[a]));
    layout.halo[a] = extent_of(halo_of(a, best[a]));
    const i32 step = best[a] == 1 ? 0 : axes[a].stride / (a == 0 ? layout.column_gap : 1);
    layout.output_step[a] = step * lines * layout.pitch * 2;
    layout.positions *= i32(best[a]);
    lines *= i32(layout.halo[a].size);
  }
  return true;
}

// Shares the halo's rows among as many sets as leaves the threads the least to do.
inline void plan_items(HaloLayout& layout, int threads) {
  layout.rows = i32(layout.halo[1].size * layout.halo[2].size);
  layout.row_pitch = i32(layout.halo[0].size) * layout.pitch;
  const i64 row_items = layout.halo[0].size * layout.line_octets.size;
  const auto work = [&](i64 sets) {
    const i64 rows = round_up(divide_up(layout.rows, sets), layout.vector > 1 ? 1 : ROWS_TOGETHER);
    return divide_up(row_items * sets, threads) * (rows + 3);  // finding an item takes as long as 3
  };
  layout.row_sets = 1;
  for (int rounds : {1, 2, 3}) {
    const i64 sets = std::clamp<i64>(rounds * threads / row_items, 1, layout.rows);
    if (work(sets) < work(layout.row_sets)) layout.row_sets = i32(sets);
  }
  layout.items = i32(row_items * layout.row_sets);
}

inline bool stores_vectors(const Call& call, const HaloLayout& layout) {
  const Geometry& geometry = layout.geometry;
  const int run = layout.result_channels_fastest ? geometry.filters : geometry.axes[0].outputs;
  return run % 4 == 0 && has_vectors(call, 4, geometry.result, layout.result_channels_fastest, 4);
}

inline void plan_window(HaloLayout& layout) {
  const Axis* axes = layout.geometry.axes;
  WindowOctet* next = layout.window;
  for (int plane = 0; plane < axes[2].taps; ++plane)
    for (int row = 0; row < axes[1].taps; ++row)
      for (int column = 0; column < axes[0].taps / layout.folded; ++column) {
        const i64 rows = plane * axes[2].dilation * layout.halo[1].size + row * axes[1].dilation;
        const i64 line = rows * layout.halo[0].size + column * axes[0].dilation;
        for (int octet = 1; octet <= layout.group_octets.size; ++octet)
          *next++ = {i32(line * layout.pitch + octet * 8) * 2, 1};
      }
  layout.window_octets = i32(next - layout.window);
  layout.depth = i32(round_up(layout.window_octets, 2) * 8);
  std::fill(next, std::end(layout.window), WindowOctet{});
}

inline bool run_halo(Call& call, const Convolution& convolution) {
  const Problem problem = problem_of(call, convolution, AXES);
  const Geometry& geometry = problem.geometry;
  if (!problem.fits || !is_small(geometry.x.channel)) return false;

  HaloLayout layout;
  layout.geometry = geometry;
  layout.x_channels_fastest = has_fastest_channels(geometry.x);
  layout.result_channels_fastest = has_fastest_channels(geometry.result);
  join_groups(call, layout);
  plan_columns(call, layout);
  plan_lines(call, layout);
  if (taps_of(geometry) / layout.folded * layout.group_octets.size > MOST_WINDOW_OCTETS ||
      !plan_box(layout))
    return false;
  const int threads = HALO_WARPS * call.device_info().warp;
  plan_items(layout, threads);
  plan_window(layout);
  layout.stores_vectors = stores_vectors(call, layout);

  i64 blocks = problem.images * layout.slabs.size;
  for (const Extent& boxes : layout.boxes) blocks *= boxes.size;
  constexpr i64 kSpareDepth = 16;  // zeros, for the step that add_steps reads ahead
  const i64 weights =
      (layout.slabs.size * layout.warps_across * layout.chunks * layout.depth + kSpareDepth) *
      WARP_COLUMNS;
  i64 spread = WARP_COLUMNS * std::abs(geometry.result.channel);  // of a warp's results
  for (int a = 0; a < AXES; ++a) spread += layout.box[a].size * std::abs(geometry.result.along[a]);
  i64 reach = 8 * kMost;  // of an octet, and then of the halo's rows, in x
  for (int a = 1; a < AXES; ++a) reach += layout.halo[a].size * std::abs(geometry.x.along[a]);
  if ((blocks | weights | spread | reach) >> 31) return false;
  // The GEMM can split a deep sum among the processors that would be idle.
  if (layout.chunks > 4 && blocks < call.device_info().processors / 2) return false;
  const Buffer packed = call.workspace(weights * size_of(call.dtype));
  call.launch_blocks("pack_filters", weights / PACKING_THREADS, PACKING_THREADS, layout, &packed);
  call.launch_blocks(layout.span.size == 8 ? "halo_narrow" : "halo_wide", blocks, threads, layout,
                     &packed);
  return true;
}
