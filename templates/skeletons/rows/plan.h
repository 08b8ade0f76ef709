// Chooses how threads share the rows, from their width and layout.
#pragma once

#include "walk/plan.h"

namespace kw {

#include "rows/layout.h"

template <int ARRAYS>
void plan_rows_on_cpu(Call& call, RowsLayout<ARRAYS>& layout) {
  constexpr i64 kTaskElements = 1 << 13;
  const bool is_held = layout.width * size_of(acc_of(call.dtype)) <= ROWS_CPU_BYTES;
  layout.block_rows = i32(divide_up(kTaskElements, layout.width));
  if (is_held)
    call.launch_blocks("held", divide_up(layout.rows.count, layout.block_rows), 1, layout);
  else
    call.launch_blocks("long", layout.rows.count, 1, layout);
}

// A team has the fewest threads that hold a row of `vectors`, since barriers cost more in a large
// one.
template <int ARRAYS>
void plan_held_rows(Call& call, RowsLayout<ARRAYS>& layout, i64 vectors, bool aligned) {
  constexpr int kBlock = 128;  // where teams are a warp or less
  const int warp = call.device_info().warp;
  const bool is_short = vectors <= 8;
  const i64 threads = is_short ? vectors : std::max<i64>(divide_up(vectors, ROWS_HELD), 8);
  layout.team = threads <= warp ? power_up_to(threads, warp) : i32(divide_up(threads, warp) * warp);
  layout.team_shift = ceiling_log2(layout.team);
  layout.block_rows = layout.team <= warp ? kBlock / layout.team : 1;
  const char* kernel =
      is_short ? (aligned ? "short" : "short_ragged") : (aligned ? "held" : "held_ragged");
  call.launch_blocks(kernel, divide_up(layout.rows.count, layout.block_rows),
                     layout.team * layout.block_rows, layout);
}

// Rows are split over blocks if there are too few to fill the device, or if one thread would add
// up so many terms that rounding showed.
template <int ARRAYS, int PASSES>
void plan_streamed_rows(Call& call, RowsLayout<ARRAYS>& layout, const char* kernel, int run) {
  constexpr i64 kFewestSteps = 4, kMostSteps = 512;
  const i64 groups = divide_up(layout.rows.count, layout.block_rows), step = i64(layout.team) * run;
  const i64 steps = divide_up(layout.width, step), processors = call.device_info().processors;
  const i64 to_fill =
      groups >= processors ? 1 : std::min(divide_up(8 * processors, groups), steps / kFewestSteps);
  layout.split_columns =
      divide_up(steps, std::max({to_fill, divide_up(steps, kMostSteps), i64{1}})) * step;
  const i64 splits = divide_up(layout.width, layout.split_columns);
  layout.splits = extent_of(splits);
  const Buffer partials =
      splits == 1
          ? Buffer{}
          : call.workspace(layout.rows.count * PASSES * splits * size_of(acc_of(call.dtype)));
  for (layout.pass = splits == 1 ? PASSES : 0; layout.pass <= PASSES; ++layout.pass)
    call.launch_blocks(kernel, groups * splits, layout.team * layout.block_rows, layout, &partials);
}

template <int ARRAYS, int PASSES>
void plan_rows(Call& call) {
  Loop<ARRAYS> rows = loop_over<ARRAYS>(call, 0);
  const Argument* axis = axis_argument(call);
  const auto row = rows.take(axis ? int(axis->integer) : rows.rank - 1);
  call.require(row.size > 0, "its rows are empty, so they have no result");
  rows.simplify(0);

  RowsLayout<ARRAYS> layout;
  layout.width = row.size;
  layout.step = row.step;
  rows.fill(layout.rows);
  if (call.on_cpu()) return plan_rows_on_cpu(call, layout);

  const i64 neighbour = std::abs(rows.axes[0].step.of[0]);
  if (neighbour != 0 && neighbour < std::abs(row.step.of[0])) {
    layout.team =
        power_up_to(divide_up(row.size, 16), ROWS_THREADS / power_up_to(layout.rows.count, 32));
    layout.block_rows = std::max(power_up_to(layout.rows.count, 32), 256 / layout.team);
    return plan_streamed_rows<ARRAYS, PASSES>(call, layout, "across", 1);
  }

  const int vector = vector_length(call);
  bool aligned = row.size % vector == 0;
  for (int k = 0; k < ARRAYS; ++k) {
    const bool is_per_row = parameter_of(call, k).written && row.step.of[k] == 0;
    aligned &= is_per_row || has_aligned_lines(call, k, row, rows, vector);
  }
  const bool leads = !aligned && row.size > vector && row.step.of[0] == 1;  // see lead_of in gpu.j2
  const i64 vectors = divide_up(row.size + (leads ? vector - 1 : 0), vector);
  if (vectors <= ROWS_HELD * ROWS_THREADS) return plan_held_rows(call, layout, vectors, aligned);
  layout.team = ROWS_THREADS;
  layout.block_rows = 1;
  plan_streamed_rows<ARRAYS, PASSES>(call, layout, "long", vector);
}

}  // namespace kw
