// Launches staging.h's kernel.
#pragma once

#include "gemm/windows.plan.h"

namespace kw {

#include "gemm/staging.layout.h"

struct Side {
  i64 size, step;
};

// An operand's axes. A kernel needs the first to be contiguous.
struct Source {
  int operand, rank;
  Side sides[5];
};

// Whether its lines are contiguous, and start on vectors.
inline bool is_readable(const Call& call, const Source& source) {
  const View& view = array_of(call, source.operand).view;
  bool readable =
      call.address(view) % 16 == 0 && (source.sides[0].step == 1 || source.sides[0].size == 1);
  for (int i = 1; i < source.rank; ++i) {
    const Side side = source.sides[i];
    readable &= side.size == 1 || (side.step > 0 && side.step * size_of(view.dtype) % 16 == 0 &&
                                   side.step >> 39 == 0);
  }
  return readable;
}

// Copies the operand to a workspace in the order of its sides, with lines `pitch` apart, and gives
// the sides the copy's steps.
template <int ARRAYS, class Operands>
Buffer stage(Call& call, const Product<ARRAYS, Operands>& product, Source& source, i64 pitch) {
  const Side line = source.sides[0];
  source.sides[0].step = 1;
  Loop<2> lines;
  i64 elements = pitch;
  for (int i = 1; i < source.rank; ++i) {
    lines.add({source.sides[i].size, {source.sides[i].step, elements}});
    source.sides[i].step = elements;
    elements = sizes::multiply(elements, source.sides[i].size);
  }
  lines.simplify(0);

  Staging<Operands> layout;
  layout.operands = product.operands;
  lines.fill(layout.lines);
  layout.width = line.size;
  layout.step = line.step;
  layout.patches = extent_of(divide_up(line.size, STAGED_SIDE));
  layout.operand = source.operand;
  const auto& nearest = lines.axes[0];
  VectorLength vector(call, source.operand);
  vector.divides(layout.lines, 0, 1).divides(line.step);
  layout.order = {is_nearer(nearest.step.of[0], line.step),
                  vector.along(nearest.size, nearest.step.of[0])};
  if (Operands::CHANGED >> source.operand & 1)
    layout.order = source.operand ? product.b : product.a;
  const Buffer copy = call.workspace(sizes::multiply(size_of(call.dtype), elements));
  call.overlap_next_launch();
  call.launch_blocks("staging", layout.patches.size * divide_up(layout.lines.count, STAGED_SIDE),
                     STAGING_THREADS, layout, &copy);
  return copy;
}

// A convolution's x, with its channels first.
inline Source source_of_x(const Call& call, const Windows& windows, i64 groups) {
  Source source = {0, windows.rank + 2, {{windows.channels.size * groups, windows.x_channel_step}}};
  for (int i = 0; i < windows.rank; ++i)
    source.sides[i + 1] = {windows.axes[i].size, windows.axes[i].x_step};
  source.sides[windows.rank + 1] = {array_of(call, 0).view.shape[0], windows.image_step};
  return source;
}

inline Source source_of_weight(const Call& call, const Windows& windows) {
  Source source = {1, windows.rank + 2, {{windows.channels.size, windows.weight_channel_step}}};
  for (int i = 0; i < windows.rank; ++i)
    source.sides[i + 1] = {windows.axes[i].taps.size, windows.axes[i].weight_step};
  const Argument& weight = array_of(call, 1);
  source.sides[windows.rank + 1] = {weight.view.shape[0], step_along(weight, 0)};
  return source;
}

// A rough count of cycles.
inline double cycles_to_stage(const Call& call, const Source& source) {
  constexpr double kLaunch = 2100, kBytesPerCycle = 11;  // of an SM, counted once
  double bytes = size_of(call.dtype);
  for (int i = 0; i < source.rank; ++i) bytes *= double(source.sides[i].size);
  return kLaunch + bytes / (kBytesPerCycle * call.device_info().processors);
}

}  // namespace kw
