// Chooses a map's kernel from the layout of its arrays.
#pragma once

#include "lib/vector/plan.h"

namespace kw {

#include "map/layout.h"

// The axis along which the first input that is transposed runs fastest, or 0. Tiles pay only if
// both sides are of some length.
template <int ARRAYS>
int transposed_axis(const Loop<ARRAYS>& loop) {
  constexpr i64 kShortest = 16;
  for (int k = 0; k < ARRAYS && loop.rank > 1 && loop.axes[0].size >= kShortest; ++k) {
    const int axis = loop.fastest(k);
    if (axis != 0 && loop.axes[0].step.of[k] != 0 && loop.axes[axis].size >= kShortest) return axis;
  }
  return 0;
}

template <int ARRAYS>
void plan_map_on_cpu(Call& call, Loop<ARRAYS>& loop) {
  constexpr i64 kTaskElements = 1 << 14, kTileColumns = 128, kShortLine = 8;
  int neighbour = transposed_axis(loop), inner = 0;
  if (loop.axes[0].size < kShortLine && loop.rank > 1 && loop.axes[1].size > loop.axes[0].size)
    inner = 1;
  const bool is_tiled = neighbour != 0 || inner != 0;
  if (neighbour != 0) std::rotate(loop.axes + 1, loop.axes + neighbour, loop.axes + neighbour + 1);
  const auto line = loop.take(inner);

  MapLines<ARRAYS> layout;
  layout.columns = line.size;
  layout.column_step = line.step;
  layout.task_columns = std::min(line.size, !is_tiled ? kTaskElements
                                            : inner   ? MAP_SPAN
                                                      : kTileColumns);
  layout.task_lines = loop.rank ? kTaskElements / layout.task_columns : 1;
  layout.across =
      extent_of(line.size == layout.task_columns ? 1 : divide_up(line.size, layout.task_columns));
  loop.fill(layout.lines);
  const i64 bands = loop.rank ? divide_up(layout.lines.count, layout.task_lines) : 1;
  call.launch_blocks("lines", layout.across.size * bands, 1, layout);
}

template <int ARRAYS>
void plan_tiled_map(Call& call, Loop<ARRAYS>& loop, int axis) {
  MapTiled<ARRAYS> layout;
  layout.transposed = 0;
  for (int k = 0; k < ARRAYS; ++k)
    layout.transposed |= u32(loop.fastest(k) == axis && loop.axes[0].step.of[k] != 0) << k;
  const auto lines = loop.take(axis), columns = loop.take(0);
  layout.columns = columns.size;
  layout.lines = lines.size;
  layout.column_step = columns.step;
  layout.line_step = lines.step;
  layout.across = extent_of(divide_up(columns.size, MAP_TILE));
  layout.down = extent_of(divide_up(lines.size, MAP_TILE));
  loop.fill(layout.outer);
  call.launch_blocks("tiled", layout.across.size * layout.down.size * layout.outer.count,
                     MAP_THREADS, layout);
}

// The loop of arrays that are all C-contiguous in one shape is a single line. Finding that quickly
// is a fifth of the time that a small call takes.
template <int ARRAYS>
bool is_one_line(const Call& call, int output, Loop<ARRAYS>& loop) {
  const View& first = array_of(call, output).view;
  i64 count = 1;
  for (int axis = first.shape.size() - 1; axis >= 0; count *= first.shape[axis--])
    if (first.strides[axis] != count) return false;
  Offsets<ARRAYS> step;
  for (int k = 0; k < ARRAYS; ++k) {
    const Argument& array = array_of(call, k);
    step.of[k] = array.given;
    if (k != output && array.given &&
        (parameter_of(call, k).pattern != parameter_of(call, output).pattern ||
         array.view.shape != first.shape || array.view.strides != first.strides))
      return false;
  }
  loop.add({count, step});
  return true;
}

template <int ARRAYS>
void plan_map(Call& call) {
  const int output = first_output(call);
  Loop<ARRAYS> loop;
  if (!is_one_line(call, output, loop)) {
    loop = loop_over<ARRAYS>(call, output);
    loop.simplify(output);
  }
  if (call.on_cpu()) return plan_map_on_cpu(call, loop);
  // The iOS simulator, whose warps have one lane, has no room for a tile.
  if (const int axis = transposed_axis(loop); axis && call.device_info().warp > 1)
    return plan_tiled_map(call, loop, axis);

  const int vector = vector_length(call);
  const i64 count = loop.count();
  const auto line = loop.axes[0];
  Loop<ARRAYS> outer;
  for (int i = 1; i < loop.rank; ++i) outer.add(loop.axes[i]);
  bool aligned = true;
  for (int k = 0; k < ARRAYS; ++k) aligned &= has_aligned_lines(call, k, line, outer, vector);
  if (aligned && loop.rank == 1) {
    MapDense layout = {0, count};
    return call.launch_blocks("dense", divide_up(count, MAP_THREADS * MAP_VECTORS * vector),
                              MAP_THREADS, layout);
  }

  // `ragged` cuts vectors from the flat index, across the ends of lines. So they are aligned in an
  // output that is dense.
  bool output_takes_vectors = (line.size >= vector || loop.rank <= 2) &&
                              has_aligned_lines(call, output, line, Loop<ARRAYS>(), vector);
  for (i64 i = 0, before = line.size; i < outer.rank; before *= outer.axes[i++].size)
    output_takes_vectors &= (outer.axes[i].step.of[output] - before) % vector == 0;

  MapStrided<ARRAYS> layout;
  loop.fill(layout.walk);
  const auto launch = [&](const char* kernel, int per_thread) {
    call.launch_blocks(kernel, divide_up(count, MAP_THREADS * per_thread), MAP_THREADS, layout);
  };
  if (aligned && line.size % vector == 0)
    launch("aligned", MAP_VECTORS * vector);
  else if (output_takes_vectors)
    launch("ragged", vector * (vector == 8 ? int(RaggedVectors<ARRAYS, 8>::COUNT)
                                           : int(RaggedVectors<ARRAYS, 4>::COUNT)));
  else
    launch("single", MAP_SINGLES);
}

}  // namespace kw
