// Plans the kernels that take any layout. If whole rows would leave the device idle they are split:
// each pass is then a launch that leaves partial states, and another that merges them.
#pragma once

#include "rows/tiling.plan.h"

namespace kw {

template <int ARRAYS, bool SEVERAL>
class TilesPlan {
 public:
  TilesPlan(Call& call, const RowsFacts& facts, const RowLoops<ARRAYS>& loops)
      : call_(call), facts_(facts), loops_(loops) {}

  RowsWorkspace workspace;

  void launch() {
    if (call_.on_cpu()) return on_cpu();
    Tiles tiles(call_, facts_, loops_, loops_.is_across());
    tiles.try_vectors();
    if (facts_.scans)
      scan_on_gpu(tiles);
    else
      on_gpu(tiles);
  }

 private:
  using Tiles = RowTiling<ARRAYS, SEVERAL>;

  i64 processors() const { return call_.device_info().processors; }

  void on_gpu(Tiles& tiles) {
    // In batches of a thread.
    constexpr i64 kBrief = 4, kShort = 16, kLong = 64, kWhole = 128;
    const i64 steps = tiles.steps(), runs = tiles.runs;
    // A thread takes a few batches, to pay for finding its place, unless that leaves SMs idle.
    // A place within a group costs more to find.
    const i64 longest = tiles.layout.members.size > 1 ? 2 * kBrief : kBrief;
    i64 brief = 0;
    do {
      brief += runs;
      tiles.seat_teams(std::max(divide_up(steps, brief), tiles.fewest_abreast()));
      tiles.split_steps(brief);
    } while (brief < longest * runs &&
             tiles.layout.blocks > (brief < kBrief * runs ? 1 : 6) * wave(tiles));
    if (facts_.passes == 0) return launch_whole(tiles);

    const i64 each = divide_up(steps, tiles.team()), blocks_each = tiles.tiles() / processors();
    if (each <= runs * (blocks_each >= 12 ? kWhole : blocks_each >= 1 ? kShort : kBrief)) {
      tiles.cut(std::clamp<i64>(each, 1, kLong / 2 * runs));
      return launch_whole(tiles);
    }
    // The merge has least to read if all blocks run at once. Failing that, they have to be short,
    // or the last ones would leave most of the device idle.
    const i64 splits = std::max<i64>(wave(tiles) / tiles.tiles(), 1);
    const i64 least = std::max<i64>(divide_up(each, splits * runs), 3), most = least + 3;
    bool fits = false;
    for (i64 batches = least; !fits && batches <= std::min(most, kLong); ++batches) {
      tiles.split_steps(batches * runs);
      fits = tiles.layout.blocks <= wave(tiles);
    }
    if (!fits) tiles.split_steps(std::min(least, kShort) * runs);
    launch_passes(tiles, tiles.layout.splits.size);
    tiles.split_steps(brief);
    launch_last(tiles);
  }

  // The blocks that run at once.
  i64 wave(const Tiles& tiles) const {
    return processors() * (TILE_THREADS * TILE_OCCUPANCY / std::max(tiles.threads(), 32));
  }

  // A thread scans one strip. If that is not its whole line, the strips are scanned too.
  void scan_on_gpu(Tiles& tiles) {
    constexpr i64 kFewestSteps = 32, kMostSteps = 512, kMostWhole = 4096, kEnoughThreads = 192;
    const i64 steps = tiles.steps(), threads = tiles.layout.lines.count / tiles.lines_each;
    const bool is_enough = threads >= kEnoughThreads * processors();
    if (steps == tiles.steps_in_order() && steps <= (is_enough ? kMostWhole : 2 * kFewestSteps)) {
      tiles.seat_teams(1);
      tiles.cut(std::max<i64>(steps, 1));
      return launch_whole(tiles);
    }
    const i64 each = std::clamp(threads * steps / (processors() * 1024), kFewestSteps, kMostSteps);
    tiles.seat_teams(divide_up(steps, each));
    tiles.cut(each);
    tiles.split(tiles.team());
    launch_passes(tiles, tiles.layout.strips);
    launch_last(tiles);
  }

  // The splits do not depend on the number of threads, so neither do the results' bits.
  void on_cpu() {
    constexpr i64 kTaskElements = 1 << 13, kSplitElements = 1 << 16, kEnoughTasks = 32;
    constexpr i64 kFewestLines = 8, kStrip = 1024, kMostWhole = 4096, kSummedRows = 32;
    const bool is_short = loops_.row.axes[0].size <= facts_.widest_in_panels;
    if (facts_.has(RowsFacts::kAcross) && loops_.width() > 0 && (loops_.is_across() || is_short)) {
      Tiles tiles(call_, facts_, loops_, true);
      if (tiles.layout.lines.count >= kFewestLines) {
        tiles.seat_panels();
        const i64 lines = tiles.layout.abreast.size, steps = tiles.steps();
        const bool is_worth_splitting = tiles.tiles() < kEnoughTasks / (facts_.scans ? 8 : 1) &&
                                        steps * lines >= 2 * kSplitElements;
        if (!is_worth_splitting && steps <= kMostWhole) return launch_whole(tiles);
        tiles.split(std::min(divide_up(kSplitElements, lines), kStrip) / tiles.in_strip());
        if (facts_.passes == 0) return launch_whole(tiles);
        launch_passes(tiles, tiles.layout.splits.size);
        return launch_last(tiles);
      }
    }
    Tiles tiles = along_on_cpu();
    const i64 width = std::max<i64>(tiles.layout.width, 1), rows = tiles.rows();
    const bool splits = width >= 2 * kSplitElements && rows < kEnoughTasks / (facts_.scans ? 8 : 1);
    const i64 to_sum = facts_.column_sums ? std::min(rows / kEnoughTasks, kSummedRows) : 1;
    const i64 lines = std::max(divide_up(kTaskElements, width), to_sum);
    tiles.seat_lines(facts_.column_sums ? std::min(lines, 2 * kSummedRows) : lines);
    tiles.split(splits ? divide_up(tiles.layout.strips, width / kSplitElements)
                       : tiles.layout.strips);
    if (tiles.layout.splits.size == 1 || facts_.passes == 0) return launch_whole(tiles);
    launch_passes(tiles, tiles.layout.splits.size);
    launch_last(tiles);
  }

  Tiles along_on_cpu() const {
    Tiles tiles(call_, facts_, loops_, false);
    // A row that is not held for its later passes goes in spans that stay in L1 together.
    const i64 most = ROWS_CPU_BYTES / size_of(acc_of(call_.dtype));
    const bool is_held = facts_.passes > 0 && loops_.width() <= most;
    tiles.cut(facts_.scans ? ROWS_CPU_SCAN : is_held ? most : most / 4);
    return tiles;
  }

  // The launch that merges a row's parts has the whole row, in case that turns out to be rare.
  Tiles merging(i64 parts) const {
    if (call_.on_cpu()) {
      Tiles tiles = along_on_cpu();
      tiles.seat_lines(divide_up(1024, parts));
      tiles.split(tiles.layout.strips);
      return tiles;
    }
    Tiles tiles(call_, facts_, loops_, false);
    const i64 rare_steps = facts_.passes > facts_.common ? tiles.steps() : 0;
    tiles.seat_teams(std::max(divide_up(parts, 2), rare_steps / 1024));
    tiles.cut(rare_steps / tiles.team() >> 16 ? 2048 : 256);
    return tiles;
  }

  void allocate(Tiles& tiles, i64 parts) {
    const i64 sum_parts = call_.on_cpu() ? tiles.tiles() : tiles.rows();
    workspace = {call_, facts_, parts ? tiles.rows() * (parts + 1) : 0, sum_parts, loops_.width()};
    tiles.layout.sums_at = workspace.sums_at;
  }

  void launch_whole(Tiles& tiles) {
    allocate(tiles, 0);
    launch(tiles);
  }

  void launch_passes(Tiles& tiles, i64 parts) {
    allocate(tiles, parts);
    Tiles merge = merging(parts);
    merge.layout.merges = true;
    merge.layout.parts = tiles.layout.parts = parts;
    for (int pass = 0; pass < facts_.common; ++pass) {
      merge.layout.pass = tiles.layout.pass = pass;
      launch(tiles);
      launch(merge);
    }
  }

  void launch_last(Tiles& tiles) {
    tiles.layout.pass = facts_.common;
    if (facts_.has_last_pass) launch(tiles);
  }

  void launch(Tiles& tiles) {
    call_.launch_blocks(tiles.kernel, tiles.layout.blocks, tiles.threads(), tiles.layout,
                        &workspace.buffer);
  }

  Call& call_;
  const RowsFacts& facts_;
  const RowLoops<ARRAYS>& loops_;
};

}  // namespace kw
