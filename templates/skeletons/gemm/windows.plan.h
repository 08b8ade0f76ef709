// Describes a convolution, and then makes a Product of it. Array 0 is x, and array 1 the weight.
#pragma once

#include <optional>

#include "gemm/matrices.plan.h"

namespace kw {

// An array's strides, in the order of Windows' axes. For the weight, an image is a filter.
struct ImageStrides {
  i64 image, channel, along[WINDOW_AXES];
};

struct Convolution {
  i64 images, groups, filters;  // the filters of one group
  Windows windows;
};

constexpr WindowAxis kNoAxis = {{1, 0, 0}, {1, 0, 0}, 1, 1, 1, 0, 0, 0};

// An array's step along an axis: 0 if the array is absent, or the axis has one element.
inline i64 step_along(const Argument& array, int axis) {
  return array.given && array.view.shape[axis] != 1 ? array.view.strides[axis] : 0;
}

inline i64 count_taps(const Windows& windows) {
  i64 taps = 1;
  for (const WindowAxis& axis : windows.axes) taps *= axis.taps.size;
  return taps;
}

// Each later array has the result's axes, or one element for each filter.
inline ImageStrides image_strides(const Argument& array) {
  const int rank = array.given ? array.view.shape.size() : 0;
  if (rank < 2) return {0, step_along(array, 0), {}};
  ImageStrides steps = {step_along(array, 0), step_along(array, 1), {}};
  for (int i = 0; i < rank - 2; ++i) steps.along[i] = step_along(array, rank - 1 - i);
  return steps;
}

inline Convolution convolution_of(const Call& call) {
  const Argument &x = array_of(call, 0), &weight = array_of(call, 1);
  const auto entry = [&](const char* name) {
    return [given = optional_argument(call, name)](int axis, i64 otherwise) {
      return given ? given->entries[axis] : otherwise;
    };
  };
  const auto stride = entry("stride"), dilation = entry("dilation"), padding = entry("padding");
  const Dims& result = array_of(call, first_output(call)).view.shape;
  const Argument* const given_groups = optional_argument(call, "groups");
  const i64 groups = given_groups ? given_groups->integer : 1;

  Windows windows;
  windows.rank = result.size() - 2;
  windows.channels = extent_of(weight.view.shape[1]);
  windows.image_step = step_along(x, 0);
  windows.x_channel_step = step_along(x, 1);
  windows.weight_channel_step = step_along(weight, 1);
  std::fill_n(windows.axes, WINDOW_AXES, kNoAxis);
  i64 nearest = 0;
  for (int i = 0; i < windows.rank; ++i) {
    const int space = windows.rank - 1 - i, axis = space + 2;
    windows.axes[i] = {extent_of(result[axis]), extent_of(weight.view.shape[axis]),
                       x.view.shape[axis],      stride(space, 1),
                       dilation(space, 1),      padding(space, 0),
                       step_along(x, axis),     step_along(weight, axis)};
    const WindowAxis& own = windows.axes[i];
    call.require(own.taps.size > 0 && own.stride > 0 && own.dilation > 0 && own.before >= 0,
                 "filters, stride and dilation must be at least 1, and padding at least 0");
    call.require(own.before >> 30 == 0 && own.taps.size - 1 <= (i64(1) << 30) / own.dilation &&
                     own.windows.size - 1 <= (own.before + own.size + (i64(1) << 30)) / own.stride,
                 "a window, and the padding, must be less than 2^30 long");
    if (is_nearer(step_along(x, axis), nearest)) nearest = step_along(x, axis);
  }
  windows.channels_fastest = is_nearer(windows.x_channel_step, nearest);
  return {result[0], groups, result[1] / groups, windows};
}

// Whether the weight's taps lie in C's order, `step` apart.
inline bool has_even_taps(const Windows& windows, i64 step) {
  for (const WindowAxis& axis : windows.axes) {
    if (axis.taps.size > 1 && axis.weight_step != step) return false;
    step *= axis.taps.size;
  }
  return true;
}

template <int ARRAYS>
void find_orders(const Call& call, Product<ARRAYS, Windows>& product) {
  const Windows& windows = product.operands;
  const i64 channels = windows.channels.size, taps = count_taps(windows);
  VectorLength a(call, 0), b(call, 1);
  a.divides(product.batches, 0).divides(windows.image_step);
  b.divides(product.batches, 1).divides(product.column_step.of[1]);
  if (windows.channels_fastest) {
    for (const WindowAxis& axis : windows.axes) a.divides(axis.x_step), b.divides(axis.weight_step);
    product.a = {false, a.along(channels, windows.x_channel_step)};
    product.b = {false, b.along(channels, windows.weight_channel_step)};
  } else {
    const bool is_dense =
        has_even_taps(windows, 1) && (channels == 1 || windows.weight_channel_step == taps);
    product.a = {true, 1};
    product.b = {false, b.along(product.size_k, is_dense)};
  }
  product.epilogue = epilogue_order(call, product);
}

// The same convolution without space axes, if it is a product of matrices: it sees no padding, and
// its channels and taps make one axis, as do its windows in an image. So a pointwise layer is one.
// Its "images" are then the rows, and its "channels" are K.
inline std::optional<Windows> as_matrices(const Windows& windows) {
  Loop<2> depth;
  Loop<1> rows;
  depth.add({windows.channels.size, {windows.x_channel_step, windows.weight_channel_step}});
  for (const WindowAxis& axis : windows.axes) {
    const i64 last = (axis.windows.size - 1) * axis.stride + (axis.taps.size - 1) * axis.dilation;
    if (axis.before > 0 || last >= axis.size) return {};
    depth.add({axis.taps.size, {axis.dilation * axis.x_step, axis.weight_step}});
    rows.add({axis.windows.size, {axis.stride * axis.x_step}});
  }
  depth.simplify(0), rows.join();
  if (depth.rank > 1 || rows.rank > 1) return {};
  const auto [size, step] = depth.axes[0];
  Windows plain = {0, false, extent_of(size), step.of[0], step.of[1], 0, {}};
  std::fill_n(plain.axes, WINDOW_AXES, kNoAxis);
  return plain;
}

// A convolution without space axes has one axis of rows.
template <int ARRAYS>
bool take_as_matrices(const Call& call, Product<ARRAYS, Windows>& product, Loop<ARRAYS> rows) {
  const Windows& windows = product.operands;
  const std::optional<Windows> plain = as_matrices(windows);
  if (!plain || call.on_cpu()) return false;
  for (int i = 0; i < rows.rank; ++i)
    rows.axes[i].step.of[0] =
        i < windows.rank ? windows.axes[i].stride * windows.axes[i].x_step : windows.image_step;
  rows.join();
  // Only NVIDIA's kernels gain enough to make up for the tiles that each image leaves part empty.
  if (rows.rank > (call.device_info().copies_async ? 2 : 1)) return false;
  rows.fill(product.rows);
  keep_one_axis_of_rows(product);
  product.operands = *plain;
  product.operands.image_step = product.rows.strides[0].of[0];
  find_matrix_orders(call, product);
  return true;
}

template <int ARRAYS>
Product<ARRAYS, Windows> implicit_product(const Call& call, const Convolution& convolution) {
  const Windows& windows = convolution.windows;
  Product<ARRAYS, Windows> product;
  product.operands = windows;
  product.columns = convolution.filters;
  product.size_k = windows.channels.size * count_taps(windows);
  product.column_step = {{0, step_along(array_of(call, 1), 0)}};

  Loop<ARRAYS> rows, groups;
  for (int i = 0; i < windows.rank; ++i) rows.add({windows.axes[i].windows.size, {}});
  rows.add({convolution.images, {}});
  for (int k = 2; k < ARRAYS; ++k) {
    const ImageStrides steps = image_strides(array_of(call, k));
    product.column_step.of[k] = steps.channel;
    for (int i = 0; i < rows.rank; ++i)
      rows.axes[i].step.of[k] = i < windows.rank ? steps.along[i] : steps.image;
  }

  Offsets<ARRAYS> group_step;
  for (int k = 0; k < ARRAYS; ++k) group_step.of[k] = product.column_step.of[k] * product.columns;
  group_step.of[0] = windows.x_channel_step * windows.channels.size;
  if (convolution.groups > 1) groups.add({convolution.groups, group_step});
  groups.fill(product.batches);
  if (product.columns == 1) product.column_step = {};
  if (take_as_matrices(call, product, rows)) return product;
  rows.join();  // and no more: windows.j2 counts windows in C's order
  rows.fill(product.rows);
  find_orders(call, product);
  return product;
}

}  // namespace kw
