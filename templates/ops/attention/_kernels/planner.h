// A call as attention's kernels see it, and the choices that all of them share.

// A mask may lack its first axes.
inline Strides strides_of(const View& view) {
  i64 of[4] = {};
  for (int axis = 0, rank = view.shape.size(); axis < rank; ++axis)
    if (view.shape[axis] != 1) of[4 - rank + axis] = view.strides[axis];
  return {of[0], of[1], of[2], of[3]};
}

struct Planner {
  Call& call;
  const bool causal;
  AttentionLayout layout = {};
  Buffer workspace = {};

  explicit Planner(Call& call) : call(call), causal(call.argument("causal").integer) {
    const View &q = call.array("q"), &k = call.array("k"), &v = call.array("v");
    layout.masked = call.argument("mask").given;
    layout.scaled = call.argument("scale").given;
    layout.doubts = doubts();
    layout.q = strides_of(q);
    layout.k = strides_of(k);
    layout.v = strides_of(v);
    if (layout.masked) layout.mask = strides_of(call.array("mask"));
    layout.result = strides_of(call.array("result"));
    layout.queries = q.shape[2];
    layout.keys = causal ? std::min(k.shape[2], q.shape[2]) : k.shape[2];
    layout.width = i32(q.shape[3]);
    layout.value_width = i32(v.shape[3]);

    i64 heads = q.shape[1], group = heads / k.shape[1];
    if (group > 1 && !causal && fold_heads(group)) heads /= group, group = 1;
    layout.heads = extent_of(heads);
    layout.group = extent_of(group);
    layout.all_heads = q.shape[0] * heads;
    layout.vectors = has_vectors("q", layout.q, layout.width) * Q_VECTORS |
                     has_vectors("k", layout.k, layout.width) * K_VECTORS |
                     has_vectors("v", layout.v, layout.value_width) * V_VECTORS |
                     has_vectors("result", layout.result, layout.value_width) * RESULT_VECTORS;
  }

  bool has_aligned_tokens(const View& view, const Strides& strides) const {
    const i64 steps = strides.batch | strides.head | strides.token;
    return strides.column == 1 &&
           VectorLength(call, view).divides(steps).allows(16 / size_of(call.dtype));
  }

  // Makes every tile whole, and returns the steps of one that sees all keys.
  i64 make_tiles(int rows, int columns, int keys) {
    Schedule& schedule = layout.schedule;
    schedule.rows = rows;
    schedule.columns = columns;
    schedule.step = extent_of(keys);
    schedule.slot_rows = extent_of(std::min<i64>(rows, layout.queries));
    schedule.slot_parts = 1;
    schedule.slices = extent_of(divide_up(layout.value_width, columns));
    schedule.row_tiles = extent_of(divide_up(layout.queries, rows));
    schedule.section = extent_of(causal && !call.on_cpu() ? heads_in_section() : 1);
    schedule.tiles = layout.all_heads * schedule.row_tiles.size * schedule.slices.size;
    schedule.whole = schedule.tiles;
    schedule.pitch = schedule.share = extent_of(1);
    return divide_up(layout.keys, keys);
  }

  // Cuts the last `tiles` into shares, and returns how many there are.
  i64 cut(i64 tiles, i64 pitch, i64 share) {
    Schedule& schedule = layout.schedule;
    schedule.whole = schedule.tiles - tiles;
    schedule.pitch = extent_of(pitch);
    schedule.share = extent_of(share);
    const i64 shares = divide_up(tiles * pitch, share);
    const i64 rows = (shares + tiles) * schedule.slot_parts * schedule.slot_rows.size;
    workspace =
        call.workspace(rows * (schedule.columns + SLOT_EXTRA) * size_of(acc_of(call.dtype)));
    return shares;
  }

  // Merges the tiles that were cut, and gives marked rows the second path.
  void finish() {
    constexpr int kSumsForEachLane = 8;
    Schedule& schedule = layout.schedule;
    const DeviceInfo& device = call.device_info();
    const i64 sums = divide_up(schedule.pitch.size, schedule.share.size) * schedule.slot_parts;
    const int lanes = call.on_cpu() ? 1 : device.warp;
    schedule.team_shift = ceiling_log2(power_up_to(divide_up(sums, kSumsForEachLane), lanes));
    const i64 cut_rows = (schedule.tiles - schedule.whole) * schedule.slot_rows.size;
    const i64 merging =
        divide_up(cut_rows * schedule.columns / MERGE_RUN << schedule.team_shift, MERGE_THREADS);
    schedule.merging_threads = merging * MERGE_THREADS;

    // A block takes its marked rows in turn, so few rows are spread over more blocks.
    const i64 rows = layout.doubts ? schedule.whole * schedule.slot_rows.size : 0;
    const i64 room = call.on_cpu() ? 1 : device.processors * MERGE_THREADS / std::max<i64>(rows, 1);
    schedule.scan_shift = ceiling_log2(power_up_to(room, MERGE_THREADS));
    const i64 blocks = merging + divide_up(rows << schedule.scan_shift, MERGE_THREADS);
    call.launch_blocks("finish", blocks, call.on_cpu() ? 1 : MERGE_THREADS, layout, &workspace);
  }

 private:
  u32 doubts() const {
    // Beyond these, a product's overflow can hide as a score of -inf in a row with other weights.
    const double scale = layout.scaled ? std::abs(call.argument("scale").real) : 1;
    if (scale != 0 && !(scale > 1e-20 && scale < 1e20)) return DOUBTS_ALL;
    if (call.dtype != DType::f16) return DOUBTS_SUMS | DOUBTS_NO_WEIGHT;
    return layout.masked || causal ? DOUBTS_SUMS : 0;
  }

  // Makes the heads that share keys one head with all their queries, if strides allow. Then a few
  // queries fill more of a tile, and the keys are read once.
  bool fold_heads(i64 group) {
    Strides* const folded[] = {&layout.q, &layout.mask, &layout.result};
    for (const Strides* strides : folded)
      if (layout.queries > 1 && strides->head != strides->token * layout.queries) return false;
    for (Strides* strides : folded) {
      if (layout.queries == 1) strides->token = strides->head;
      strides->head *= group;
    }
    layout.queries *= group;
    return true;
  }

  bool has_vectors(const char* name, const Strides& strides, int width) const {
    return has_aligned_tokens(call.array(name), strides) && width * size_of(call.dtype) % 16 == 0;
  }

  // Causal tiles differ in length, and the short ones should come last. They are sorted only among
  // as many heads as the GPU's cache can serve, and the sections are made alike.
  i64 heads_in_section() const {
    constexpr i64 kCacheElements = 1 << 24;
    const i64 each = std::max<i64>(layout.keys * (layout.width + layout.value_width), 1);
    const i64 most = std::max<i64>(kCacheElements / each * layout.group.size, 8);
    const i64 even = divide_up(layout.all_heads, divide_up(layout.all_heads, most));
    return std::clamp<i64>(0x7fffffff / layout.schedule.row_tiles.size, 1, even);
  }
};
