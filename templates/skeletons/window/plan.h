// Reads a window from the op's parameters, and bundles the planes as the input lies in memory.
#pragma once

#include "lib/vector/plan.h"

namespace kw {

#include "window/layout.h"

inline void read_window(const Call& call, PoolLayout& layout) {
  const View &x = array_of(call, SOURCE).view, &y = array_of(call, TARGET).view;
  const Argument* taps = optional_argument(call, "kernel_size");
  const Argument* stride = optional_argument(call, "stride");
  const Argument* dilation = optional_argument(call, "dilation");
  const Argument* padding = optional_argument(call, "padding");
  layout.rank = x.shape.size() - 2;
  call.require(layout.rank >= 1 && layout.rank <= POOL_AXES && y.shape.size() == x.shape.size(),
               "a window needs 1 to 4 space axes, and as many in its result");
  for (int a = 0; a < layout.rank; ++a) {
    const int i = layout.rank - 1 - a;
    PoolAxis& axis = layout.axes[a];
    axis.places = extent_of(y.shape[2 + i]);
    axis.dilation = extent_of(dilation ? dilation->entries[i] : 1);
    axis.size = x.shape[2 + i];
    axis.taps = taps->entries[i];
    axis.stride = (stride ? stride : taps)->entries[i];
    axis.before = padding ? padding->entries[i] : 0;
    axis.after = padding ? padding->after[i] : 0;
    axis.step = {{x.strides[2 + i], y.strides[2 + i]}};
    axis.tap_step = axis.dilation.size * axis.step.of[SOURCE];
    for (i64 size : {axis.taps, axis.stride, axis.dilation.size})
      call.require(size > 0 && size >> 31 == 0,
                   "kernel_size, stride and dilation must be from 1 to 2**31 - 1");
    call.require(axis.before >= 0 && axis.after >= 0, "padding must not be negative");
  }
}

inline void plan_window_on_cpu(Call& call, PoolLayout& layout, i64 places) {
  constexpr i64 kShortLine = 8, kManyPlanes = 24, kTaskTerms = 1 << 15;
  const i64 columns = layout.axes[0].places.size;
  const i64 most = layout.across ? POOL_SPAN : columns < kShortLine ? POOL_SPAN / columns : 1;
  layout.bundles = extent_of(divide_up(layout.planes, most));
  layout.bundle_planes = i32(std::min(layout.planes, most));
  const PoolAxis& axis = layout.axes[0];
  const bool is_even =
      axis.stride * axis.step.of[SOURCE] == layout.planes * layout.plane_step.of[SOURCE];
  const bool stands_alone = layout.across && layout.planes >= kManyPlanes && !is_even;
  const i64 length = stands_alone ? 1 : std::min<i64>(POOL_SPAN / layout.bundle_planes, columns);
  layout.span_places = i32(length);
  layout.row_spans = extent_of(divide_up(columns, length));
  layout.count = layout.samples * layout.bundles.size * (places / columns) * layout.row_spans.size;
  layout.task_spans = kTaskTerms / (length * layout.bundle_planes);
  for (int a = 0; a < layout.rank; ++a)
    layout.task_spans = divide_up(layout.task_spans, layout.axes[a].taps);
  call.launch_blocks("spans", divide_up(layout.count, layout.task_spans), 1, layout);
}

// The kernel's bundles have `width` planes.
inline void plan_window_on_gpu(Call& call, PoolLayout& layout, i64 places, const char* kernel,
                               int width) {
  constexpr i64 kThreadsAProcessor = 4096, kMostRepeats = 4;
  const i64 step = layout.plane_step.of[SOURCE];
  const bool is_far = std::abs(step) >> 28;  // too far for 32-bit offsets
  layout.bundle_planes = is_far ? 1 : i32(std::min<i64>(layout.planes, width));
  for (int r = 0; r < width; ++r)
    layout.apart[r] = i32(std::min(r, layout.bundle_planes - 1) * step);
  layout.bundles = extent_of(divide_up(layout.planes, layout.bundle_planes));

  const i64 side_by_side = places * (layout.across ? layout.bundles.size : 1);
  const i64 in_sequence = layout.samples * (layout.across ? 1 : layout.bundles.size);
  const i64 enough = kThreadsAProcessor * call.device_info().processors;
  layout.repeats = i32(std::clamp<i64>(side_by_side * in_sequence / enough, 1, kMostRepeats));
  layout.count = side_by_side * divide_up(in_sequence, layout.repeats);
  call.launch_blocks(kernel, divide_up(layout.count, POOL_THREADS), POOL_THREADS, layout);
}

inline void plan_large_windows(Call& call, PoolLayout& layout, i64 places) {
  const i64 results = layout.samples * layout.planes * places;
  const DeviceInfo& device = call.device_info();
  const bool fills_device = results >= 1024 * device.processors;
  const i64 lanes = divide_up(layout.axes[0].taps, fills_device ? 32 : 4);
  layout.group_shift = ceiling_log2(power_up_to(lanes, device.warp));
  layout.bundles = extent_of(layout.planes);
  layout.count = results << layout.group_shift;
  call.launch_blocks("large", divide_up(layout.count, POOL_THREADS), POOL_THREADS, layout);
}

template <int ARRAYS>
void plan_window(Call& call) {
  PoolLayout layout = {};
  read_window(call, layout);
  const View &x = array_of(call, SOURCE).view, &y = array_of(call, TARGET).view;
  Loop<2> outer, others, rows;
  for (int i : {0, 1}) outer.add({x.shape[i], {{x.strides[i], y.strides[i]}}});
  outer.simplify(SOURCE);
  const auto planes = outer.take(0), samples = outer.take(0);
  i64 places = 1, taps = 1;  // the most that are inside the input
  for (int a = 0; a < layout.rank; ++a) {
    const PoolAxis& axis = layout.axes[a];
    if (axis.size > 1 || axis.places.size > 1) others.add({axis.size, axis.step});
    if (a > 0 && (axis.size > 1 || axis.places.size > 1)) rows.add({2, axis.step});
    places *= axis.places.size;
    taps *= std::min(axis.taps, axis.size);
  }
  layout.planes = planes.size;
  layout.samples = samples.size;
  layout.plane_step = planes.step;
  layout.sample_step = samples.step;
  layout.across = others.rank == 0 || pace(planes, SOURCE) < pace(others.axes[0], SOURCE);
  if (call.on_cpu()) return plan_window_on_cpu(call, layout, places);
  if (taps > POOL_MOST_TAPS) return plan_large_windows(call, layout, places);

  const int vector = vector_length(call);
  others.add(samples), rows.add(samples), rows.add(planes);
  PoolAxis& last = layout.axes[0];
  const bool halves = last.stride == 2 && last.dilation.size == 1 && last.taps / 2 == 1 &&
                      last.before <= 1 && last.size == 2 * last.places.size && last.size >> 30 == 0;
  if (planes.size % vector == 0 && has_aligned_lines(call, SOURCE, planes, others, vector) &&
      has_aligned_lines(call, TARGET, planes, others, vector))
    plan_window_on_gpu(call, layout, places, "vectors", vector);
  else if (halves && last.size % vector == 0 &&
           has_aligned_lines(call, SOURCE, {last.size, last.step}, rows, vector) &&
           has_aligned_lines(call, TARGET, {last.places.size, last.step}, rows, vector / 2)) {
    last.places = extent_of(last.size / vector);
    plan_window_on_gpu(call, layout, places / (vector / 2), "halving", 4);
  } else if (last.tap_step == 1 && planes.size > vector / 2)
    plan_window_on_gpu(call, layout, places, "adjacent", vector);
  else
    plan_window_on_gpu(call, layout, places, "singles", vector / 2);
}

}  // namespace kw
