// The functions that shape expressions are rendered to. They mean what Python's operators do, and
// work entry by entry on lists. The run-time package's _sizes.py has the same for symbolic sizes.
#pragma once

#include "core/dims.h"

namespace kw {

// The axes that an Axes parameter names; all of them if it is None.
struct AxisSet {
  u32 bits;
  bool has(int axis) const { return bits >> axis & 1; }
};

namespace sizes {

i64 checked_add(i64 a, i64 b);
i64 checked_multiply(i64 a, i64 b);
i64 checked_floor_divide(i64 a, i64 b);
void check_same_length(const Dims& a, const Dims& b);

template <class F>
struct Elementwise {
  F f;
  i64 operator()(i64 a, i64 b) const { return f(a, b); }
  Dims operator()(const Dims& a, i64 b) const { return (*this)(a, Dims(a.size(), b)); }
  Dims operator()(i64 a, const Dims& b) const { return (*this)(Dims(b.size(), a), b); }
  Dims operator()(Dims a, const Dims& b) const {
    check_same_length(a, b);
    for (int i = 0; i < a.size(); ++i) a[i] = f(a[i], b[i]);
    return a;
  }
};
template <class F>
Elementwise(F) -> Elementwise<F>;

inline constexpr Elementwise add{checked_add};
inline constexpr Elementwise multiply{checked_multiply};
inline constexpr Elementwise floor_divide{checked_floor_divide};
inline constexpr Elementwise subtract{[](i64 a, i64 b) { return add(a, multiply(b, -1)); }};
inline constexpr Elementwise modulo{[](i64 a, i64 b) { return a - floor_divide(a, b) * b; }};
inline constexpr Elementwise minimum{[](i64 a, i64 b) { return a < b ? a : b; }};
inline constexpr Elementwise maximum{[](i64 a, i64 b) { return a > b ? a : b; }};
inline constexpr Elementwise equal{[](i64 a, i64 b) { return a == b; }};
inline constexpr Elementwise not_equal{[](i64 a, i64 b) { return a != b; }};
inline constexpr Elementwise less{[](i64 a, i64 b) { return a < b; }};
inline constexpr Elementwise less_equal{[](i64 a, i64 b) { return a <= b; }};

inline void append(Dims& list, i64 size) { list.push_back(size); }
inline void append(Dims& list, const Dims& more) {
  for (i64 size : more) list.push_back(size);
}

template <class... Entries>
Dims join(const Entries&... entries) {
  Dims list;
  (append(list, entries), ...);
  return list;
}

inline i64 length(const Dims& list) { return list.size(); }
inline AxisSet one_axis(i64 axis) { return {1u << axis}; }
i64 product(const Dims& list);
i64 all_of(const Dims& list);
i64 item(const Dims& list, i64 index);
Dims between(const Dims& list, i64 start, i64 stop);
Dims broadcast(const Dims& a, const Dims& b);
Dims picked(const Dims& shape, AxisSet axes);
Dims reduced(const Dims& shape, AxisSet axes, i64 keepdims);

// Broadcasts `shape` with `other`, or says that they do not fit.
bool broadcast_with(Dims& shape, const Dims& other);

}  // namespace sizes
}  // namespace kw
