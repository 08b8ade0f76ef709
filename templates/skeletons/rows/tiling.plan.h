// Fills in a TilesLayout: which lines a block has, and how they are cut into strips and splits.
#pragma once

#include <numeric>

#include "rows/lines.plan.h"

namespace kw {

template <int ARRAYS, bool SEVERAL>
class RowTiling {
 public:
  using Axis = typename Loop<ARRAYS>::Axis;

  TilesLayout<ARRAYS, SEVERAL> layout;
  const char* kernel;
  int lines_each = 1;  // of a thread
  int runs = 8;        // steps in a batch

  // With `across`, neighbouring threads, or a CPU's SIMD lanes, take neighbouring lines.
  RowTiling(const Call& call, const RowsFacts& facts, const RowLoops<ARRAYS>& loops, bool across)
      : kernel(call.on_cpu() ? (across ? "across" : "along") : "tiles"),
        call_(call),
        facts_(facts),
        positions_(loops.row),
        outer_(loops.member) {
    const i64 most_members = call.on_cpu() && outer_.step.of[0] == 1 ? PANEL_LINES : 128;
    i64 members = 1;
    if (across && outer_.size > 1 && pace(outer_, 0) <= pace(loops.kept.axes[0], 0)) {
      for (members = std::min(outer_.size, most_members); outer_.size % members;) --members;
      lines_.add({members, outer_.step});
      outer_ = every(outer_, members);
    }
    for (int i = 0; i < loops.kept.rank; ++i) lines_.add(loops.kept.axes[i]);
    lines_.join();
    call.require(lines_.rank <= MAX_AXES, "its arrays have too many axes");
    lines_.fill(layout.lines);
    layout.width = loops.width();
    layout.members = extent_of(members);
    layout.across = across;
    layout.pass = EVERY_PASS;
    layout.merges = layout.team_shift = layout.repeats = 0;
    layout.rows = layout.lines.count / members;
    layout.parts = layout.sums_at = 0;
  }

  i64 rows() const { return layout.rows; }
  i64 lines_side_by_side() const { return lines_.axes[0].size; }
  i64 steps() const { return positions_.count() * outer_.size; }  // in a line
  i64 steps_in_order() const { return positions_.axes[0].size; }  // along the fastest axis
  // The threads of a team that must take neighbouring steps, for their accesses to coalesce.
  i64 fewest_abreast() const {
    return layout.across ? 1 : std::min<i64>(steps_in_order(), 2 * runs);
  }
  int team() const { return 1 << layout.team_shift; }
  int threads() const { return call_.on_cpu() ? 1 : int(layout.abreast.size) * team(); }
  i64 tiles() const { return tiles_; }

  // Takes a GPU kernel with vector accesses, if the op has one that the layout allows.
  void try_vectors() {
    const int vector = vector_length(call_, facts_.stepped);
    const int length = layout.across ? std::min<int>(vector, TILE_LINES) : vector;
    if (!facts_.has(layout.across ? RowsFacts::kAcross : RowsFacts::kAlong)) return;
    Loop<ARRAYS> lines = lines_, positions = positions_;
    const Axis line = (layout.across ? lines : positions).take(0);
    if (line.size == 0 || line.size % length) return;
    if (outer_.size != 1) positions.add(outer_);
    u32 repeats = 0;
    for (int k = 0; k < ARRAYS; ++k) {
      if (!(facts_.stepped >> k & 1)) continue;
      if (layout.across && k > 0 && !parameter_of(call_, k).written && line.step.of[k] == 0)
        repeats |= 1u << k;
      else if (!has_aligned_lines(call_, k, line, lines, length) ||
               !has_aligned_lines(call_, k, line, positions, length))
        return;
    }
    layout.repeats = repeats;
    kernel = layout.across ? "across" : "along";
    if (layout.across) {
      lines_each = length;
      if (length * facts_.column_bytes >= 16) runs = 4;
    } else {
      positions_.axes[0] = every(line, length);
      runs = 4;
    }
  }

  // Shapes a GPU's block, with teams of about `wanted` threads.
  void seat_teams(i64 wanted) {
    const i64 slots = layout.lines.count / lines_each;
    i64 unit = 1, side_by_side = 1;
    if (layout.across) {
      // A tile has whole rows and, if that leaves it narrow enough, whole sectors of 32 bytes.
      unit = std::lcm(layout.members.size, i64(lines_each)) / lines_each;
      const i64 sector = std::max(32 / (lines_each * size_of(call_.dtype)), 1);
      const i64 fastest = divide_up(lines_side_by_side(), lines_each);
      if (std::lcm(unit, sector) <= std::min<i64>(fastest, 64)) unit = std::lcm(unit, sector);
      // A wide tile has more states and weights to load, so half a warp is taken if its vectors
      // span 256 bytes, or if a whole one would leave lanes idle.
      const bool is_half = lines_each * size_of(call_.dtype) >= 16 || slots % 32 == 16;
      const i64 widest = lines_each > 1 && is_half && 16 % unit == 0 ? 16 : 32;
      side_by_side = std::min(divide_up(fastest, unit), std::max<i64>(widest / unit, 1)) * unit;
    }
    const int most = TILE_THREADS >> ceiling_log2(side_by_side), team = power_up_to(wanted, most);
    if (team < most)
      side_by_side = std::min(TILE_THREADS / team / unit, divide_up(slots, unit)) * unit;
    layout.team_shift = ceiling_log2(team);
    layout.abreast = extent_of(side_by_side);
    layout.tiles = extent_of(tiles_ = divide_up(slots, side_by_side));
  }

  // Gives each of a CPU's tasks this many lines, to take one by one.
  void seat_lines(i64 lines) {
    layout.abreast = extent_of(lines);
    tiles_ = divide_up(layout.lines.count, lines);
  }

  // Gives each of them tiles of lines, and makes each strip a panel.
  void seat_panels() {
    const PanelPlan panels(lines_, steps_in_order(), facts_.stepped & full_arrays(),
                           layout.members.size);
    layout.abreast = extent_of(panels.lines);
    layout.team_shift = panels.task_shift(steps());
    tiles_ = divide_up(panels.tiles, team());
    cut(panels.steps);
  }

  // Cuts lines into strips of about `steps`, or of exactly that on the CPU. A team steps abreast
  // along the fastest axis or, if that is short, side by side along another.
  void cut(i64 steps) {
    Loop<ARRAYS> others = positions_;
    // Where a line has other axes, a team spreads over those before it takes short strips.
    const i64 size = others.axes[0].size;
    const i64 wanted =
        size == this->steps() ? size : std::max(divide_up(size, steps), fewest_abreast());
    const i64 abreast = facts_.scans || call_.on_cpu() ? 1 : power_up_to(wanted, team());
    const auto length = [&](int i) { return others.axes[i].size / (i == 0 ? abreast : 1); };
    const i64 enough = !call_.on_cpu() ? steps / 2 : layout.across ? 4 : 16;
    int best = 0;
    for (int i = 1; i < others.rank && !facts_.is_ordered; ++i)
      if (length(best) < std::min(enough, length(i))) best = i;
    const Axis axis = others.take(best);
    if (outer_.size != 1) others.add(outer_);
    const i64 spacing = best == 0 ? abreast : 1, strips = divide_up(axis.size, steps * spacing);
    if (!call_.on_cpu() && strips > 0)
      steps = divide_up(divide_up(axis.size, strips * spacing), runs) * runs;
    layout.steps = i32(steps);
    layout.spacing_shift = ceiling_log2(spacing);
    layout.by_column = best == 0;
    layout.axis_size = axis.size;
    layout.axis_strips = extent_of(divide_up(axis.size, steps * spacing));
    layout.step = axis.step;
    layout.others.count = extent_of(others.count());
    if constexpr (SEVERAL) others.fill(layout.others.walk);
    layout.strips = layout.axis_strips.size * spacing * others.count();
    split(layout.strips);
  }

  // Gives each block this many of a line's strips.
  void split(i64 strips) {
    layout.split_strips = std::max<i64>(strips, 1);
    layout.splits = extent_of(std::max<i64>(divide_up(layout.strips, layout.split_strips), 1));
    layout.blocks = tiles_ * layout.splits.size;
  }

  // The steps in a whole strip.
  i64 in_strip() const {
    const i64 most = divide_up(layout.axis_size, 1 << layout.spacing_shift);
    return std::max<i64>(std::min<i64>(layout.steps, most), 1);
  }

  // Cuts and splits, so that each thread takes about `steps`.
  void split_steps(i64 steps) {
    cut(steps);
    split(team() * std::max<i64>(steps / in_strip(), 1));
  }

 private:
  // Those with the first input's axes.
  u32 full_arrays() const {
    u32 full = 0;
    for (int k = 0; k < ARRAYS; ++k)
      full |= u32(parameter_of(call_, k).terms.count == parameter_of(call_, 0).terms.count) << k;
    return full;
  }

  static Axis every(Axis axis, i64 count) {
    axis.size /= count;
    for (i64& step : axis.step.of) step *= count;
    return axis;
  }

  const Call& call_;
  const RowsFacts& facts_;
  Loop<ARRAYS> lines_, positions_;
  Axis outer_;  // what is left of a group's axis after the members
  i64 tiles_ = 0;
};

}  // namespace kw
