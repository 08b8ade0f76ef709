// Describes each kind of factor to the copy engine, after copying one that it cannot read in place.
#pragma once

#include "gemm/windows.plan.h"
#include "tile/plan.h"

namespace kw::hopper {

#include "gemm/hopper/layout.h"

struct Side {
  i64 size, step;
};

// A factor's axes. The copy engine needs the first to be contiguous.
struct Source {
  int factor, rank;
  Side sides[cuda::kMaxTmaRank];
};

inline bool is_readable(const Call& call, const Source& source) {
  bool readable = call.address(array_of(call, source.factor).view) % 16 == 0 &&
                  (source.sides[0].step == 1 || source.sides[0].size == 1);
  for (int i = 1; i < source.rank; ++i) {
    const Side side = source.sides[i];
    readable &= side.size == 1 || (side.step > 0 && side.step % 8 == 0 && side.step >> 39 == 0);
  }
  return readable;
}

inline i64 pitch_of_copy(i64 width) {
  return divide_up(width, width < BOX ? 8 : BOX) * (width < BOX ? 8 : BOX);
}

// Copies the factor to a workspace in the order of its sides, and gives them the copy's steps.
template <int ARRAYS, class Operands>
Buffer stage(Call& call, const Product<ARRAYS, Operands>& product, Source& source) {
  const Side line = source.sides[0];
  Loop<2> lines;
  i64 elements = pitch_of_copy(line.size);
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
  layout.patches = extent_of(divide_up(line.size, BOX));
  layout.factor = source.factor;
  const auto& nearest = lines.axes[0];
  VectorLength vector(call, source.factor);
  vector.divides(layout.lines, 0, 1).divides(line.step);
  layout.order = {is_nearer(nearest.step.of[0], line.step),
                  vector.along(nearest.size, nearest.step.of[0])};
  if (Operands::CHANGED >> source.factor & 1) layout.order = source.factor ? product.b : product.a;
  const Buffer copy = call.workspace(sizes::multiply(2, elements));
  call.launch_blocks("hopper_staging", layout.patches.size * divide_up(layout.lines.count, BOX),
                     STAGING_THREADS, layout, &copy);
  return copy;
}

inline cuda::TmaTiling boxes_in(Buffer data, const Source& source, u32 rows) {
  cuda::TmaTiling boxes = {
      static_cast<char*>(data.base) + data.offset, 2, source.rank, {}, {}, {BOX, rows, 1, 1, 1}};
  for (int i = 0; i < source.rank; ++i) {
    boxes.shape[i] = source.sides[i].size;
    boxes.strides[i] = source.sides[i].size == 1 ? 16 : 2 * source.sides[i].step;
  }
  return boxes;
}

template <int ARRAYS, class Operands>
Buffer readable_data(Call& call, const Product<ARRAYS, Operands>& product, Source& source) {
  const bool is_ready = is_readable(call, source) && !(Operands::CHANGED >> source.factor & 1);
  return is_ready ? array_of(call, source.factor).view.data : stage(call, product, source);
}

// The result.

template <int ARRAYS, class Operands>
Source result_of(const Product<ARRAYS, Operands>& product) {
  constexpr int k = ARRAYS - 1;
  Source source = {k,
                   4,
                   {{product.columns, product.column_step.of[k]},
                    {product.rows.count, product.rows.strides[0].of[k]},
                    {1, 0},
                    {1, 0}}};
  for (int i = 0; i < product.batches.rank; ++i)
    source.sides[2 + i] = {product.batches.extents[i].size, product.batches.strides[i].of[k]};
  return source;
}

// Whether the epilogue can be that of boxes.h.
template <int ARRAYS, class Operands>
bool is_storable(const Call& call, const Product<ARRAYS, Operands>& product) {
  bool storable = first_output(call) == ARRAYS - 1 && !parameter_of(call, ARRAYS - 1).read &&
                  array_of(call, ARRAYS - 1).view.dtype == call.dtype;
  storable &= product.rows.rank == 1 && !product.epilogue.mn_major && product.epilogue.vector == 8;
  for (int k = 2; k < ARRAYS - 1; ++k)
    storable &= !array_of(call, k).given || Operands::LOADER_ONLY >> k & 1 ||
                (product.rows.strides[0].of[k] == 0 && product.column_step.of[k] == 1);
  return storable && is_readable(call, result_of(product));
}

// Matrices.

// A map has room for one axis of rows and two of batches, so the other axes of rows become batches.
// The halves of pairs take one of the two.
template <int ARRAYS, class Operands>
bool fit_to_maps(Product<ARRAYS, Operands>& product) {
  Loop<ARRAYS> rows, batches;
  rows.add({product.rows.extents[0].size, product.rows.strides[0]});
  for (int i = 1; i < product.rows.rank; ++i)
    batches.add({product.rows.extents[i].size, product.rows.strides[i]});
  for (int i = 0; i < product.batches.rank; ++i)
    batches.add({product.batches.extents[i].size, product.batches.strides[i]});
  batches.join();
  rows.fill(product.rows);
  batches.fill(product.batches);
  return batches.rank + Operands::PRODUCTS <= 3;
}

template <int ARRAYS, class Operands>
i64 count_steps(const Product<ARRAYS, Operands>& product) {
  return divide_up(product.size_k, BOX);
}

template <int ARRAYS, class Operands>
Sharing possible_sharing(const Product<ARRAYS, Operands>&) {
  return {1, 0};
}

template <int ARRAYS, class Operands>
void map_factors(Call& call, HopperProduct<ARRAYS, Operands>& layout,
                 const Product<ARRAYS, Operands>& product, const int (&box_rows)[2]) {
  for (int k : {0, 1}) {
    const Side depth = {product.size_k, k == 0 ? product.operands.a_step : product.operands.b_step};
    const Side lines = k == 0 ? Side{product.rows.count, product.rows.strides[0].of[0]}
                              : Side{product.columns, product.column_step.of[1]};
    const bool across = (k == 0 ? product.a : product.b).mn_major;
    Source source = {k, 4, {across ? lines : depth, across ? depth : lines, {1, 0}, {1, 0}}};
    for (int i = 0; i < product.batches.rank; ++i) {
      const i64 step = product.batches.strides[i].of[k];
      if (step != 0) source.sides[2 + i] = {product.batches.extents[i].size, step};
    }
    if (k == 1 && Operands::PRODUCTS > 1) source.sides[3] = {2, product.operands.pair_step};
    const Buffer data = readable_data(call, product, source);
    add_map(call, layout.launch, k, boxes_in(data, source, across ? BOX : box_rows[k]));
  }
}

// Convolutions.

// A map has 16 bits for the shifts along all axes, and as many for each corner.
inline i64 reach_of(const Windows& windows) { return i64(1) << 16 / windows.rank; }

// How far the last window starts past the axis's last place.
inline i64 overhang(const WindowAxis& axis) {
  return (axis.windows.size - 1) * axis.stride - axis.before - (axis.size - 1);
}

template <int ARRAYS>
bool fit_to_maps(Product<ARRAYS, Windows>& product) {
  const Windows& windows = product.operands;
  if (windows.rank > 3) return false;
  // A box of a group's last channels would reach into the next group, where 0 times it may be NaN.
  bool fits = product.batches.count == 1 || windows.channels.size % BOX == 0;
  const i64 reach = reach_of(windows);
  for (const WindowAxis& axis : windows.axes) {
    fits &= axis.size > 0 && axis.size >> 30 == 0 && axis.stride <= 8 &&
            (axis.taps.size - 1) * axis.dilation < reach;
    fits &= axis.before <= reach / 2 && -reach / 2 <= overhang(axis) && overhang(axis) < reach / 2;
  }
  product.a.mn_major = product.b.mn_major = false;
  return fits && product.rows.rank <= 2;
}

template <int ARRAYS>
i64 count_steps(const Product<ARRAYS, Windows>& product) {
  return count_taps(product.operands) * divide_up(product.operands.channels.size, BOX);
}

// The rows that are dropped would cut through a vector that runs down the rows.
template <int ARRAYS>
Sharing possible_sharing(const Product<ARRAYS, Windows>& product) {
  const WindowAxis& axis = product.operands.axes[0];
  const i64 halo = (axis.taps.size - 1) * axis.dilation, line = product.rows.extents[0].size;
  const bool has_lines = product.rows.rank == 1 || line == axis.windows.size;
  const bool can_share = axis.stride == 1 && halo < BOX &&
                         overhang(axis) + halo < reach_of(product.operands) / 2 && has_lines &&
                         !product.epilogue.mn_major;
  return can_share ? Sharing{i32(axis.taps.size), i32(axis.dilation)} : Sharing{1, 0};
}

// `windows` counts rows as the tiles do.
template <int ARRAYS>
cuda::TmaTiling map_input(Call& call, const Product<ARRAYS, Windows>& product,
                          const Windows& windows, int box_rows) {
  const i64 groups = product.batches.count;
  Source source = {0, windows.rank + 2, {{windows.channels.size * groups, windows.x_channel_step}}};
  for (int i = 0; i < windows.rank; ++i)
    source.sides[i + 1] = {windows.axes[i].size, windows.axes[i].x_step};
  source.sides[windows.rank + 1] = {array_of(call, 0).view.shape[0], windows.image_step};
  const Buffer data = readable_data(call, product, source);
  cuda::TmaTiling boxes = boxes_in(data, source, box_rows);
  boxes.is_im2col = true;
  for (int i = 0; i < windows.rank; ++i) {
    boxes.lower_corner[i] = -int(windows.axes[i].before);
    boxes.upper_corner[i] = int(overhang(windows.axes[i]));
    boxes.element_strides[i] = int(windows.axes[i].stride);
  }
  return boxes;
}

template <int ARRAYS>
cuda::TmaTiling map_weight(Call& call, const Product<ARRAYS, Windows>& product, int box_rows) {
  const Windows& windows = product.operands;
  const Side channels = {windows.channels.size, windows.weight_channel_step};
  const i64 filters = product.columns * product.batches.count;
  Source source = {1, windows.rank + 2, {channels}};
  for (int i = 0; i < windows.rank; ++i)
    source.sides[i + 1] = {windows.axes[i].taps.size, windows.axes[i].weight_step};
  source.sides[windows.rank + 1] = {filters, step_along(array_of(call, 1), 0)};

  // The taps become one axis, as they are in any copy.
  i64 tap_step = 0;
  for (const WindowAxis& axis : windows.axes) tap_step = tap_step ? tap_step : axis.weight_step;
  const bool is_even = has_even_taps(windows, tap_step) && is_readable(call, source);
  const Buffer data = is_even ? array_of(call, 1).view.data : stage(call, product, source);
  const i64 filter_step = source.sides[windows.rank + 1].step;
  const Side taps = {count_taps(windows), is_even ? tap_step : source.sides[1].step};
  const Side groups = {product.batches.count, filter_step * product.columns};
  return boxes_in(data, {1, 4, {channels, {product.columns, filter_step}, taps, groups}}, box_rows);
}

template <int ARRAYS>
void map_factors(Call& call, HopperProduct<ARRAYS, Windows>& layout,
                 const Product<ARRAYS, Windows>& product, const int (&box_rows)[2]) {
  if (layout.sharing.taps > 1) layout.operands.axes[0].windows = layout.placing.line;
  add_map(call, layout.launch, B_MAP, map_weight(call, product, box_rows[1]));
  add_map(call, layout.launch, A_MAP, map_input(call, product, layout.operands, box_rows[0]));
}

}  // namespace kw::hopper
