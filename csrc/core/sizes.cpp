#include "core/sizes.h"

#include <algorithm>

#include "core/error.h"

namespace kw {

void too_many_axes(int rank) {
  fail(ErrorKind::value,
       "has " + std::to_string(rank) + " axes, and the most is " + std::to_string(kMaxRank));
}

std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (int i = 0; i < dims.size(); ++i) text += (i ? ", " : "") + std::to_string(dims[i]);
  return text + (dims.size() == 1 ? ",)" : ")");
}

namespace sizes {

i64 checked_add(i64 a, i64 b) {
  if (__builtin_add_overflow(a, b, &a)) fail(ErrorKind::value, "a size overflows 64 bits");
  return a;
}

i64 checked_multiply(i64 a, i64 b) {
  if (__builtin_mul_overflow(a, b, &a)) fail(ErrorKind::value, "a size overflows 64 bits");
  return a;
}

i64 checked_floor_divide(i64 a, i64 b) {
  if (b == 0) fail(ErrorKind::value, "a size is divided by zero");
  if (b == -1) return checked_multiply(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

void check_same_length(const Dims& a, const Dims& b) {
  if (a.size() != b.size())
    fail(ErrorKind::value, to_string(a) + " and " + to_string(b) + " differ in length");
}

i64 product(const Dims& list) {
  i64 count = 1;
  for (i64 size : list) count = checked_multiply(count, size);
  return count;
}

i64 all_of(const Dims& list) { return std::count(list.begin(), list.end(), 0) == 0; }

i64 item(const Dims& list, i64 index) {
  if (index < -list.size() || index >= list.size())
    fail(ErrorKind::value,
         "the shape " + to_string(list) + " has no axis " + std::to_string(index));
  return list[int(index < 0 ? index + list.size() : index)];
}

Dims between(const Dims& list, i64 start, i64 stop) {
  const auto position = [&](i64 i) {
    return int(std::clamp<i64>(i < 0 ? i + list.size() : i, 0, list.size()));
  };
  return Dims().assign(list.begin() + position(start), position(stop) - position(start));
}

bool broadcast_with(Dims& shape, const Dims& other) {
  if (shape == other) return true;
  Dims longer = shape.size() >= other.size() ? shape : other;
  const Dims& shorter = shape.size() >= other.size() ? other : shape;
  for (int i = 0; i < shorter.size(); ++i) {
    i64& size = longer[longer.size() - shorter.size() + i];
    if (size == 1) size = shorter[i];
    if (shorter[i] != 1 && shorter[i] != size) return false;
  }
  shape = longer;
  return true;
}

Dims broadcast(const Dims& a, const Dims& b) {
  Dims shape = a;
  if (!broadcast_with(shape, b))
    fail(ErrorKind::value, to_string(a) + " does not broadcast with " + to_string(b));
  return shape;
}

Dims picked(const Dims& shape, AxisSet axes) { return reduced(shape, {~axes.bits}, false); }

Dims reduced(const Dims& shape, AxisSet axes, i64 keepdims) {
  Dims rest;
  for (int axis = 0; axis < shape.size(); ++axis)
    if (!axes.has(axis) || keepdims) rest.push_back(axes.has(axis) ? 1 : shape[axis]);
  return rest;
}

}  // namespace sizes
}  // namespace kw
