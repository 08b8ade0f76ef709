// Describes each kind of operand to TMA, after copying one that it cannot read in place.
#pragma once

#include "gemm/staging.plan.h"
#include "tile/plan.h"

namespace kw::hopper {

#include "gemm/hopper/layout.h"

// A line of a box or more starts on a cache line.
template <int ARRAYS, class Operands>
Buffer stage(Call& call, const Product<ARRAYS, Operands>& product, Source& source) {
  const i64 width = source.sides[0].size, unit = width < BOX ? 8 : BOX;
  return kw::stage(call, product, source, divide_up(width, unit) * unit);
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
  const bool is_ready = is_readable(call, source) && !(Operands::CHANGED >> source.operand & 1);
  return is_ready ? array_of(call, source.operand).view.data : stage(call, product, source);
}

// A product as the tiles have it. It is swapped if that makes the results' rows contiguous.
template <int ARRAYS, class Operands>
struct Oriented {
  const Product<ARRAYS, Operands>& product;
  bool swapped;

  i64 rows() const { return swapped ? product.columns : product.rows.count; }
  i64 columns() const { return swapped ? product.rows.count : product.columns; }
  const Offsets<ARRAYS>& row_step() const {
    return swapped ? product.column_step : product.rows.strides[0];
  }
  const Offsets<ARRAYS>& column_step() const {
    return swapped ? product.rows.strides[0] : product.column_step;
  }
  MajorOrder order(int side) const { return side != swapped ? product.b : product.a; }
  MajorOrder epilogue() const {
    return {product.epilogue.mn_major != swapped, product.epilogue.vector};
  }

  // Array k, whose fastest axis comes first, with the two axes of batches.
  Source source(int k, Side fast, Side slow) const {
    Source source = {k, 4, {fast, slow, {1, 0}, {1, 0}}};
    for (int i = 0; i < product.batches.rank; ++i) {
      const i64 step = product.batches.strides[i].of[k];
      if (step != 0) source.sides[2 + i] = {product.batches.extents[i].size, step};
    }
    return source;
  }

  Source result() const {
    constexpr int k = ARRAYS - 1;
    return source(k, {columns(), column_step().of[k]}, {rows(), row_step().of[k]});
  }

  Source matrix(int side) const {
    const int k = side != swapped;
    const auto [a_step, b_step] = k_steps(product.operands);
    const Side depth = {product.size_k, k ? b_step : a_step};
    const Side lines = side ? Side{columns(), column_step().of[k]} : Side{rows(), row_step().of[k]};
    Source found = order(side).mn_major ? source(k, lines, depth) : source(k, depth, lines);
    if (k == 1 && Operands::PRODUCTS > 1) found.sides[3] = {2, product.operands.pair_step};
    return found;
  }
};

// Which epilogue serves. That of boxes.h loads its inputs in pairs of columns.
template <int ARRAYS, class Operands>
int epilogue_of(const Call& call, const Oriented<ARRAYS, Operands>& oriented) {
  const Product<ARRAYS, Operands>& product = oriented.product;
  bool has_boxes = first_output(call) == ARRAYS - 1 && !parameter_of(call, ARRAYS - 1).read &&
                   call.declared_dtype(parameter_of(call, ARRAYS - 1)) == call.dtype &&
                   product.rows.rank == 1 && oriented.column_step().of[ARRAYS - 1] == 1;
  bool is_by_column = true, is_alone = true;
  for (int k = 2; k < ARRAYS - 1; ++k) {
    if (!array_of(call, k).given || Operands::LOADER_ONLY >> k & 1) continue;
    const i64 down = oriented.row_step().of[k], along = oriented.column_step().of[k];
    VectorLength vector(call, k);
    vector.divides(product.batches, k).divides(down);
    has_boxes &= along == 0 || vector.along(oriented.columns(), along) > 1;
    is_by_column &= down == 0 && along == 1, is_alone = false;
    for (int i = 0; i < product.batches.rank; ++i)
      is_by_column &= product.batches.strides[i].of[k] == 0;
  }
  return !has_boxes ? PATCHES : is_alone ? BOXES_ALONE : is_by_column ? BOXES_BY_COLUMN : BOXES;
}

// Matrices.

template <class Operands>
bool has_windows(const Operands&) {
  return false;
}
inline bool has_windows(const Windows& windows) { return windows.rank > 0; }

// A map has room for one axis of rows and two of batches. The halves of pairs take one of the two.
template <int ARRAYS, class Operands>
bool fit_to_maps(Product<ARRAYS, Operands>& product) {
  keep_one_axis_of_rows(product);
  return product.batches.rank + Operands::PRODUCTS <= 3;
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
void map_matrices(Call& call, HopperProduct<ARRAYS, Operands>& layout,
                  const Oriented<ARRAYS, Operands>& oriented, const int (&box_rows)[2]) {
  for (int side : {0, 1}) {
    Source source = oriented.matrix(side);
    for (int axis : {0, 1})
      layout.is_batched |= (source.sides[2 + axis].size > 1) << (2 * side + axis);
    const Buffer data = readable_data(call, oriented.product, source);
    add_map(call, layout.launch, side,
            boxes_in(data, source, oriented.order(side).mn_major ? BOX : box_rows[side]));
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
  if (windows.rank == 0) return product.batches.rank <= 2;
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
  const bool can_share = axis.taps.size > 1 && axis.stride == 1 && halo < BOX &&
                         overhang(axis) + halo < reach_of(product.operands) / 2 && has_lines &&
                         !product.epilogue.mn_major;
  return can_share ? Sharing{i32(axis.taps.size), i32(axis.dilation)} : Sharing{1, 0};
}

// `windows` counts rows as the tiles do.
template <int ARRAYS>
cuda::TmaTiling map_input(Call& call, const Product<ARRAYS, Windows>& product,
                          const Windows& windows, int box_rows) {
  const i64 groups = product.batches.count;
  Source source = source_of_x(call, windows, groups);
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
  Source source = source_of_weight(call, windows);
  const Side channels = source.sides[0];

  // The taps become one axis, as they are in any copy.
  i64 tap_step = 0;
  for (const WindowAxis& axis : windows.axes) tap_step = tap_step ? tap_step : axis.weight_step;
  const bool is_even = has_even_taps(windows, tap_step) && is_readable(call, source);
  const Buffer data = is_even ? array_of(call, 1).view.data : stage(call, product, source);
  const i64 filter_step = source.sides[windows.rank + 1].step;
  const Side taps = {count_taps(windows), is_even ? tap_step : source.sides[1].step};
  const Side groups = {product.batches.count, filter_step * product.columns};
  return boxes_in(data, {1, 4, {{channels.size, 1}, {product.columns, filter_step}, taps, groups}},
                  box_rows);
}

template <int ARRAYS>
void map_windows(Call& call, HopperProduct<ARRAYS, Windows>& layout,
                 const Product<ARRAYS, Windows>& product, const int (&box_rows)[2]) {
  layout.chunks = extent_of(divide_up(product.operands.channels.size, BOX));
  for (int i = 0; i < 3; ++i) {
    const WindowAxis& axis = product.operands.axes[i];
    const i32 dilation = axis.taps.size > 1 ? i32(axis.dilation) : 1;
    layout.shift_steps[i] = dilation * (i == 0 ? layout.sharing.taps : 1);
    layout.shift_ends[i] = dilation * i32(axis.taps.size);
  }
  if (layout.sharing.taps > 1) layout.operands.axes[0].windows = layout.placing.line;
  add_map(call, layout.launch, B_MAP, map_weight(call, product, box_rows[1]));
  add_map(call, layout.launch, A_MAP, map_input(call, product, layout.operands, box_rows[0]));
}

}  // namespace kw::hopper
