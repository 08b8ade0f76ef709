// Launches halo.h's kernels.

// Groups that are much smaller than a tile are joined, with zeros for the weights between them.
inline void join_groups(const Call& call, HaloLayout& layout) {
  const Geometry& geometry = layout.geometry;
  const i64 channels = geometry.channels, filters = geometry.filters.size;
  for (int a = 0; a < AXES; ++a) layout.taps[a] = extent_of(geometry.axes[a].taps);
  layout.own_channels = extent_of(channels);
  const int width = call.device_info().narrow_tiles ? 8 : 16;
  layout.joined = i32(std::max<i64>(width / std::max(channels, filters), 1));
  while (geometry.groups % layout.joined != 0) --layout.joined;
  layout.groups = geometry.groups / layout.joined;
  layout.channels = extent_of(channels * layout.joined);
  layout.filters = i32(filters * layout.joined);
}

// A group's filters are padded to a tile of columns, or to those of whole blocks.
inline void plan_columns(const Call& call, HaloLayout& layout) {
  layout.warps_across = divide_up(layout.filters, WARP_COLUMNS) % 2 == 0 ? 2 : 1;
  const i64 columns = layout.warps_across * WARP_COLUMNS;
  const i64 tile = layout.filters <= 8 && call.device_info().narrow_tiles ? 8 : 16;
  layout.span = extent_of(layout.filters <= tile ? tile : round_up(layout.filters, columns));
  layout.slabs = extent_of(divide_up(layout.groups * layout.span.size, columns));
}

inline void plan_lines(const Call& call, HaloLayout& layout) {
  const Windows& windows = layout.fallback.operands;
  const Axis& columns = layout.geometry.axes[0];
  const i64 channels = layout.channels.size, taps = columns.taps;
  const i64 plain = divide_up(channels, 8);
  const i64 folded = divide_up(channels * taps, 8);
  const bool folds = layout.groups == 1 && channels <= 6 && taps > 1 && columns.dilation == 1 &&
                     folded <= MOST_FOLDED_OCTETS && is_small(taps * windows.axes[0].x_step);
  layout.folded = folds ? i32(taps) : 1;
  layout.column_gap = folds ? columns.stride : 1;
  const i64 groups = std::clamp<i64>(WARP_COLUMNS / layout.span.size, 1, layout.groups);
  const i64 most = std::clamp<i64>(MOST_WINDOW_OCTETS / count_taps(windows), 1, 4 / groups);
  layout.group_octets = extent_of(folds ? folded : even_part(plain, most));
  layout.chunks = folds ? 1 : i32(divide_up(plain, layout.group_octets.size));
  layout.line_octets = extent_of(groups * layout.group_octets.size);
  layout.pitch = i32(layout.line_octets.size | 1) * 8;  // an odd number of octets spreads the banks
  for (int e = 0; e < (folds ? folded * 8 : 8); ++e)
    layout.element_offsets[e] =
        i32(e / channels * windows.axes[0].x_step + e % channels * windows.x_channel_step);
  const i32 vector = folds ? 1 : vector_along(call, layout.geometry, 0, true, channels);
  layout.vector = vector < 4 ? 1 : vector;
}

// Picks the box of outputs that takes the least work, if the halo of any fits.
inline bool plan_box(HaloLayout& layout, int warps) {
  const Axis* axes = layout.geometry.axes;
  const i64 most_positions = warps / layout.warps_across * WARP_POSITIONS;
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
  const int run = layout.result_channels_fastest ? 1 : RUN_POSITIONS;
  double least = 0;
  i64 best[AXES] = {};
  for (i64 limit = 4; limit <= most_positions && limit < 2 * axes[0].outputs + 4; limit *= 2) {
    const i64 across = round_up(even_part(axes[0].outputs, limit), run), width = halo_of(0, across);
    const i64 padded = round_up(across, RUN_POSITIONS);
    if (width > most_lines) break;
    for (i64 planes : {1, 2, 4}) {
      if (planes > 1 && (axes[2].taps == 1 || padded * planes > most_positions)) break;
      const i64 down = room(1, padded * planes, width * halo_of(2, planes));
      if (down == 0) break;
      const i64 box[AXES] = {across, down, room(2, padded * down, width * halo_of(1, down))};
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

  layout.positions = 1, layout.width = i32(best[0]);
  i32 lines = 1;
  for (int a = 0; a < AXES; ++a) {
    layout.box[a] = extent_of(round_up(best[a], a == 0 ? RUN_POSITIONS : 1));
    layout.boxes[a] = extent_of(divide_up(axes[a].outputs, best[a]));
    layout.halo[a] = extent_of(halo_of(a, best[a]));
    const i32 step = best[a] == 1 ? 0 : axes[a].stride / (a == 0 ? layout.column_gap : 1);
    layout.output_step[a] = step * lines * layout.pitch * 2;
    layout.positions *= i32(layout.box[a].size);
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
  HaloLayout layout;
  const i64 images = describe(call, convolution, AXES, layout);
  const Steps &x = layout.geometry.steps[0], &result = layout.geometry.steps[first_output(call)];
  if (!images || !is_small(x.channel)) return false;

  layout.x_channels_fastest = convolution.windows.channels_fastest;
  layout.result_channels_fastest = is_nearer(result.channel, result.along[0]);
  join_groups(call, layout);
  plan_columns(call, layout);
  plan_lines(call, layout);
  // Smaller boxes put processors to work that would be idle.
  double warps = double(images) * layout.slabs.size * layout.warps_across / WARP_POSITIONS;
  for (const Axis& axis : layout.geometry.axes) warps *= axis.outputs;
  const bool are_few = warps < 2 * call.device_info().processors;
  if (count_taps(convolution.windows) / layout.folded * layout.group_octets.size >
          MOST_WINDOW_OCTETS ||
      !plan_box(layout, are_few ? HALO_WARPS / 2 : HALO_WARPS))
    return false;
  const int threads = HALO_WARPS * call.device_info().warp;
  plan_items(layout, threads);
  plan_window(layout);
  const int vector = find_vectors(call, layout.geometry, layout.filters, layout.width);
  if (vector == 0) return false;
  const bool goes_across = layout.result_channels_fastest && layout.filters >= 4;
  layout.order = vector == 8 ? ALONG_FILTERS : goes_across ? ANY_ORDER : ALONG_POSITIONS;

  i64 blocks = images * layout.slabs.size;
  for (const Extent& boxes : layout.boxes) blocks *= boxes.size;
  constexpr i64 kSpareDepth = 16;  // zeros, for the step that add_steps reads ahead
  const i64 weights =
      (layout.slabs.size * layout.warps_across * layout.chunks * layout.depth + kSpareDepth) *
      WARP_COLUMNS;
  i64 reach = 8 * kMost;  // of an octet, and then of the halo's rows, in x
  for (int a = 1; a < AXES; ++a) reach += layout.halo[a].size * std::abs(x.along[a]);
  if ((blocks | weights | reach) >> 31) return false;
  // The GEMM can split a deep sum among the processors that would be idle.
  if (layout.chunks > 4 && blocks < call.device_info().processors / 2) return false;
  const Buffer packed = call.workspace(weights * size_of(call.dtype));
  call.launch_blocks("pack_filters", weights / PACKING_THREADS, PACKING_THREADS, layout, &packed);
  call.overlap_next_launch();
  call.launch_blocks("halo", blocks, threads, layout, &packed);
  return true;
}
