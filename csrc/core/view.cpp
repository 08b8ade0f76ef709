#include "core/view.h"

#include <algorithm>
#include <cstdlib>

#include "core/error.h"

namespace kw {

Reach reach_of(const View& view) {
  i64 low = 0, high = 0;
  for (int axis = 0; axis < view.shape.size(); ++axis) {
    const i64 last = view.strides[axis] * (view.shape[axis] - 1);
    low += std::min<i64>(last, 0);
    high += std::max<i64>(last, 0);
  }
  return {low * size_of(view.dtype), (high + 1) * size_of(view.dtype)};
}

Dims memory_order(const View& view) {
  Dims order;
  for (int axis = 0; axis < view.shape.size(); ++axis) order.push_back(axis);
  // Axes of one element keep their places, and the others are sorted around them.
  for (int i = 0; i < order.size(); ++i) {
    for (int at = i, before = i - 1; before >= 0 && view.shape[i] > 1; --before) {
      if (view.shape[before] <= 1) continue;
      if (std::abs(view.strides[order[before]]) >= std::abs(view.strides[order[at]])) break;
      std::swap(order[before], order[at]);
      at = before;
    }
  }
  return order;
}

Dims dense_strides(const Dims& shape, DType dtype, const Dims* order) {
  Dims strides = shape;
  i64 count = 1, bytes;
  for (int i = shape.size() - 1; i >= 0; --i) {
    const int axis = order ? int((*order)[i]) : i;
    strides[axis] = count;
    if (shape[axis] < 0)
      fail(ErrorKind::value, "the shape " + to_string(shape) + " has a negative size");
    if (__builtin_mul_overflow(count, std::max<i64>(shape[axis], 1), &count) ||
        __builtin_mul_overflow(count, size_of(dtype), &bytes))
      fail(ErrorKind::value, "the shape " + to_string(shape) + " is too big: its size overflows");
  }
  return strides;
}

}  // namespace kw
