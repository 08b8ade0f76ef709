// For the plans of reduce.j2 and rows.j2.
#pragma once

#include <numeric>

#include "lib/vector/plan.h"

namespace kw {

#include "lib/reduce/panel_sizes.h"

// Shapes the tiles of a CPU kernel that has a SIMD lane for each line: see line_tiles.h.
struct PanelPlan {
  i64 lines, tiles;  // in each tile, and in all
  i64 steps;         // in a panel

  // A line is `length` steps, and a tile a multiple of `unit` lines. `whole` has a bit for each
  // array that is not broadcast: their strides decide how many lines a tile has.
  template <int ARRAYS>
  PanelPlan(const Loop<ARRAYS>& loop, i64 length, u32 whole, i64 unit = 1) {
    const auto& fastest = loop.axes[0];
    bool any_dense = false, all_dense = true;
    for (int k = 0; k < ARRAYS; ++k) {
      if (!(whole >> k & 1)) continue;
      any_dense |= fastest.step.of[k] == 1;
      all_dense &= fastest.step.of[k] == 1;
    }
    // Dense lines stream best in long runs. Others are transposed, a few whole lines at a time.
    i64 most = std::clamp<i64>(
        PANEL_ELEMENTS / (divide_up(std::max<i64>(length, 16), 8) * 8) / PANEL_LANES * PANEL_LANES,
        any_dense ? 64 : PANEL_LANES, PANEL_LINES);
    if (all_dense && fastest.size >= 32) {
      most = PANEL_LINES;
      if (fastest.size * length >= 1024) most = std::min(most, fastest.size);
    }
    most = std::max(most, unit);
    i64 slab = 1;
    for (int i = 0; i < loop.rank && slab * loop.axes[i].size <= most; ++i)
      unit = slab *= loop.axes[i].size;
    const i64 aligned = std::lcm(unit, i64{PANEL_LANES});
    lines = std::min(aligned <= most ? most / aligned * aligned : most / unit * unit, loop.count());
    slab = 1;
    for (int i = 0; slab < lines; ++i) slab *= loop.axes[i].size;
    tiles = loop.count() / slab * divide_up(slab, lines);
    steps = panel_steps(int(lines));
  }

  // log2 of the tiles in a task, if each of their lines has `length` steps.
  int task_shift(i64 length) const {
    return ceiling_log2(divide_up(1 << 15, lines * std::max<i64>(length, 2)));
  }
};

// With an axis parameter, array k is a result that has the other axes in order. Sets its steps.
template <int ARRAYS>
void read_kept_steps(const Call& call, int k, AxisSet picked, Loop<ARRAYS>& all) {
  const View& view = array_of(call, k).view;
  i64 rows = 1;
  for (int i = 0, count = 0; i < all.rank; ++i) {
    if (picked.has(i)) continue;
    const int place = view.shape.size() == all.rank ? i : count++;
    call.require(place < view.shape.size() && view.shape[place] == all.axes[i].size,
                 "its declaration gives a result that lacks the kept axes");
    all.axes[i].step.of[k] = view.strides[place];
    rows *= all.axes[i].size;
  }
  call.require(rows == sizes::product(view.shape),
               "its declaration gives a result with more than the kept axes");
}

// As Loop::simplify(), but the flat index stays that of C order.
template <int ARRAYS>
void join_in_order(Loop<ARRAYS>& loop) {
  if (loop.count() == 0) return loop.simplify(0);
  std::reverse(loop.axes, loop.axes + loop.rank);
  loop.join();
}

}  // namespace kw
