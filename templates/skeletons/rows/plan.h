// Chooses the kernels for a call's rows, from their width and layout.
#pragma once

#include "rows/lines.plan.h"
#include "rows/tiles.plan.h"

namespace kw {

template <int ARRAYS>
void add_column_sums(Call& call, const Loop<ARRAYS>& columns, const RowsWorkspace& workspace) {
  SumsLayout<ARRAYS> layout;
  columns.fill(layout.columns);
  layout.tiles =
      extent_of(divide_up(columns.count(), call.on_cpu() ? SUMS_CPU_COLUMNS : SUMS_COLUMNS));
  layout.sums_at = workspace.sums_at;
  layout.parts = workspace.sum_parts;
  for (layout.gap = 1;; layout.gap *= SUMS_PARTS) {
    const i64 runs = std::max<i64>(divide_up(layout.parts, SUMS_PARTS), 1);
    call.launch_blocks("sums", runs * layout.tiles.size, call.on_cpu() ? 1 : TILE_THREADS, layout,
                       &workspace.buffer);
    if (runs == 1) return;
    layout.parts = runs;
  }
}

template <int ARRAYS, bool SEVERAL>
RowsWorkspace launch_rows(Call& call, const RowsFacts& facts, const RowLoops<ARRAYS>& loops) {
  if (loops.kept.count() == 0) return {};
  call.require(loops.width() > 0 || !facts.needs_elements,
               "its rows are empty, so they have no result");
  const auto& row = loops.row.axes[0];
  if (!call.on_cpu() && facts.has(RowsFacts::kLong) && loops.row.rank == 1 && row.size > 0 &&
      (row.step.of[0] == 0 || !loops.is_across())) {
    LinesPlan<ARRAYS> lines(call, facts, loops);
    if (lines.launch()) return lines.workspace;
  }
  TilesPlan<ARRAYS, SEVERAL> tiles(call, facts, loops);
  tiles.launch();
  return tiles.workspace;
}

// Whether the rows lie across the first input but along the results. Then neighbouring threads
// would read or write far apart, and it is quicker to transpose the input first.
template <int ARRAYS>
bool needs_transposing(const Call& call, const RowsFacts& facts, const RowLoops<ARRAYS>& loops) {
  constexpr i64 kShortest = 32;
  if (call.on_cpu() || call.device_info().warp == 1 || !facts.has(RowsFacts::kLong) ||
      loops.row.rank > 1 || loops.member.size > 1 || !loops.is_across() ||
      parameter_of(call, 0).written ||
      array_of(call, 0).view.dtype != call.declared_dtype(parameter_of(call, 0)) ||
      size_of(array_of(call, 0).view.dtype) > 4)
    return false;
  const auto& row = loops.row.axes[0];
  bool is_stored_along = false;
  for (int k = 1; k < ARRAYS; ++k)
    is_stored_along |=
        parameter_of(call, k).written && !(facts.column_sums >> k & 1) && row.step.of[k] == 1;
  return is_stored_along && row.step.of[0] != 0 &&
         std::min(row.size, loops.kept.axes[0].size) >= kShortest;
}

// Makes a copy of the first input with contiguous rows, and gives `loops` its steps.
template <int ARRAYS>
Buffer transposed_input(Call& call, RowLoops<ARRAYS>& loops) {
  const View& input = array_of(call, 0).view;
  auto &row = loops.row.axes[0], &down = loops.kept.axes[0];
  RowsTranspose layout = {0, down.size, row.size, down.step.of[0], row.step.of[0]};
  Loop<2> planes;
  i64 elements = row.size;
  row.step.of[0] = 1;
  for (int i = 0; i < loops.kept.rank; elements *= loops.kept.axes[i++].size) {
    auto& axis = loops.kept.axes[i];
    if (i > 0) planes.add({axis.size, {axis.step.of[0], elements}});
    axis.step.of[0] = elements;
  }
  planes.fill(layout.planes);
  layout.tiles[0] = extent_of(divide_up(down.size, TRANSPOSED_SIDE));
  layout.tiles[1] = extent_of(divide_up(row.size, TRANSPOSED_SIDE));
  const Buffer copy = call.workspace(sizes::multiply(elements, size_of(input.dtype)));
  KernelArguments list;
  list.add(copy), list.add(input), list.add(layout);
  call.launch_grids(call.kernel("transpose"),
                    layout.tiles[0].size * layout.tiles[1].size * layout.planes.count, TILE_THREADS,
                    layout.first_block, list);
  return copy;
}

// Has the kernels read other memory in place of the first input, while it lives.
struct InputSwap {
  Buffer& data;
  const Buffer given = data;
  ~InputSwap() { data = given; }
};

template <int ARRAYS, bool SEVERAL>
void plan_rows_of(Call& call, const RowsFacts& facts) {
  RowLoops<ARRAYS> loops(call, facts);
  const InputSwap swap = {call.arguments[call.op.arrays[0]].view.data};
  if (needs_transposing(call, facts, loops)) swap.data = transposed_input(call, loops);
  const RowsWorkspace workspace = launch_rows<ARRAYS, SEVERAL>(call, facts, loops);
  if (facts.column_sums) add_column_sums(call, loops.columns, workspace);
}

template <int ARRAYS, bool SEVERAL, int... FACTS>
void plan_rows(Call& call) {
  static constexpr RowsFacts kFacts = {FACTS...};
  plan_rows_of<ARRAYS, SEVERAL>(call, kFacts);
}

}  // namespace kw
