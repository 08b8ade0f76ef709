// Chooses the kernel and the thread group for a row, from its width and layout. A held row stays in
// registers (held.j2), and a streamed one is read again in each pass (streamed.j2).
#pragma once

#include "lib/vector/plan.h"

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

// A group is a power of two up to a warp, or whole warps. The fewest threads that hold the row are
// best, since barriers cost more in a large group.
template <int ARRAYS>
void plan_held_rows(Call& call, RowsLayout<ARRAYS>& layout, const char* kernel, i64 threads) {
  const int warp = call.device_info().warp;
  layout.group_size =
      threads <= warp ? power_up_to(threads, warp) : i32(divide_up(threads, warp) * warp);
  layout.group_shift = ceiling_log2(layout.group_size);
  layout.block_rows = layout.group_size <= warp ? ROWS_BLOCK / layout.group_size : 1;
  call.launch_blocks(kernel, divide_up(layout.rows.count, layout.block_rows),
                     layout.group_size * layout.block_rows, layout);
}

// Rows are split over blocks if there are too few to fill the device, or if one thread would add
// up so many terms that rounding showed.
template <int ARRAYS, int PASSES, int COMMON>
void plan_streamed_rows(Call& call, RowsLayout<ARRAYS>& layout, const char* kernel,
                        int piece_columns) {
  constexpr i64 kFewestSteps = 4, kMostSteps = 512, kCachedBytes = 1 << 18;
  const i64 tiles = divide_up(layout.rows.count, layout.block_rows),
            step = i64(layout.group_size) * piece_columns;
  const i64 steps = divide_up(layout.width, step), processors = call.device_info().processors;
  // One launch for all passes lets the later ones read from cache, if a block's rows fit there.
  const bool is_cached = layout.width * layout.block_rows * size_of(call.dtype) <= kCachedBytes;
  const i64 to_fill = tiles >= processors * (is_cached ? 1 : 4)
                          ? 1
                          : std::min(divide_up(8 * processors, tiles), steps / kFewestSteps);
  const auto split = [&](i64 wanted) {
    layout.split_pieces =
        divide_up(steps, std::max({wanted, divide_up(steps, kMostSteps), i64{1}})) *
        layout.group_size;
    layout.splits = extent_of(divide_up(layout.width, layout.split_pieces * piece_columns));
    layout.blocks = tiles * layout.splits.size;
    return i32(layout.splits.size);
  };
  // The launches for rare rows mostly find nothing to do, which takes least time in one wave.
  const i64 one_wave = std::min(to_fill, 2 * processors / tiles);
  layout.rare_splits = split(one_wave);
  const i64 splits = layout.common_splits = split(to_fill);
  const Buffer partials =
      splits == 1
          ? Buffer{}
          : call.workspace(layout.rows.count * PASSES * splits * size_of(acc_of(call.dtype)));
  for (layout.pass = splits == 1 ? PASSES : 0; layout.pass <= PASSES; ++layout.pass) {
    split(layout.pass >= COMMON && layout.pass < PASSES ? one_wave : to_fill);
    call.launch_blocks(kernel, layout.blocks, layout.group_size * layout.block_rows, layout,
                       &partials);
  }
}

template <int ARRAYS, int PASSES, int COMMON>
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
    layout.group_size =
        power_up_to(divide_up(row.size, 16), ROWS_THREADS / power_up_to(layout.rows.count, 32));
    layout.block_rows = std::max(power_up_to(layout.rows.count, 32), 256 / layout.group_size);
    return plan_streamed_rows<ARRAYS, PASSES, COMMON>(call, layout, "across", 1);
  }

  const int vector = vector_length(call);
  bool contiguous = true, aligned = row.size % vector == 0;
  layout.staged = row.size <= ROWS_SINGLES && rows.rank == 1;
  for (int k = 0; k < ARRAYS; ++k) {
    const Parameter& array = parameter_of(call, k);
    const bool is_per_row = array.written && array.terms.count < parameter_of(call, 0).terms.count;
    if (!array_of(call, k).given || is_per_row) continue;
    contiguous &= row.step.of[k] == 1;
    if (array.written) layout.staged &= row.step.of[k] == 1 && rows.axes[0].step.of[k] == row.size;
    aligned &= has_aligned_lines(call, k, row, rows, vector);
  }
  const i64 vectors = row.size / vector, threads = divide_up(vectors, ROWS_VECTORS);
  const i64 single_threads = divide_up(row.size, ROWS_SINGLES);
  if (aligned && vectors <= 8) return plan_held_rows(call, layout, "short", vectors);
  if (aligned && threads <= ROWS_THREADS)
    return plan_held_rows(call, layout, "held", std::max<i64>(threads, 8));
  if (contiguous ? vectors < 4 : single_threads <= ROWS_THREADS)
    return plan_held_rows(call, layout, "single", single_threads);
  // An unaligned row has up to 2 * (vector - 1) elements outside its whole vectors (see Frame). In
  // framed_short four threads can take them all, and in framed a thread takes one.
  if (contiguous && threads <= vector)
    return plan_held_rows(call, layout, "framed_short", std::max<i64>(threads, 4));
  if (contiguous && threads <= ROWS_THREADS)
    return plan_held_rows(call, layout, "framed", std::max<i64>(threads, 2 * vector));
  layout.group_size = ROWS_THREADS;
  layout.block_rows = 1;
  plan_streamed_rows<ARRAYS, PASSES, COMMON>(call, layout, contiguous ? "long" : "across",
                                             contiguous ? vector : 1);
}

}  // namespace kw
