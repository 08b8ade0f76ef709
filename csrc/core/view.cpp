#include "core/view.h"

#include <algorithm>
#include <cstdlib>

#include "core/error.h"

namespace kw {
namespace {

[[noreturn]] void refuse_size(const View& view, bool is_negative, bool is_count) {
  const std::string shape = "has shape " + to_string(view.shape);
  if (is_negative) fail(ErrorKind::value, shape + ", with a negative size");
  if (is_count) fail(ErrorKind::value, shape + ", whose size in bytes overflows 64 bits");
  fail(ErrorKind::value,
       shape + " and strides " + to_string(view.strides) + ", whose reach overflows 64 bits");
}

// As in NumPy, the other axes must not overflow even if one has size 0.
__attribute__((noinline)) void check_large_size(const View& view) {
  const i64 element = size_of(view.dtype);
  i64 bytes = element, span = 1;
  for (int axis = 0; axis < view.shape.size(); ++axis) {
    const i64 size = std::max<i64>(view.shape[axis], 1);
    i64 last;
    if (view.shape[axis] < 0 || __builtin_mul_overflow(bytes, size, &bytes))
      refuse_size(view, view.shape[axis] < 0, true);
    if (__builtin_mul_overflow(view.strides[axis], size - 1, &last) ||
        (last < 0 ? __builtin_sub_overflow(span, last, &span)
                  : __builtin_add_overflow(span, last, &span)))
      refuse_size(view, false, false);
  }
  if (__builtin_mul_overflow(span, element, &span)) refuse_size(view, false, false);
}

}  // namespace

// Fast path: if every size and stride has few enough bits, no product of them can overflow.
void check_size(const View& view) {
  u64 bits = 1;
  for (int axis = 0; axis < view.shape.size(); ++axis)
    bits |= view.shape[axis] | (view.strides[axis] ^ view.strides[axis] >> 63);
  if ((64 - __builtin_clzll(bits)) * (view.shape.size() + 1) > 56) check_large_size(view);
}

ByteRange byte_range_of(const View& view) {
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
