// How a CPU task reads and writes a span: some evenly spaced elements of an array. Loops see
// contiguous values of type A: the array itself where it is that already, and otherwise a buffer
// that stays in cache.

template <class A, class E>
constexpr bool is_same_type = false;
template <class A>
constexpr bool is_same_type<A, A> = true;

template <int BYTES>
auto bits_of_size() {
  if constexpr (BYTES == 1)
    return u8();
  else if constexpr (BYTES == 2)
    return u16();
  else
    return typename UnsignedOf<BYTES>::Type();
}

template <class A, class E>
FUNCTION A widened(E x) {
  return A(kw::as_number(x));
}

template <class E>
FUNCTION void gather_bits(const E* from, i64 stride, int count, E* to) {
  if (count >= 32) return kw_copy_plane(to, from, sizeof(E), {count, 1, stride}, {1});
  for (int j = 0; j < count; ++j) to[j] = from[j * stride];
}

// Calls convert(j) for each j below `count`, and twice for some, which spares a scalar remainder.
template <class Convert>
FUNCTION void convert_span(int count, Convert convert) {
  constexpr int N = 16;
  if (count < N) {
    _Pragma("GCC unroll 1") for (int j = 0; j < count; ++j) convert(j);
    return;
  }
  SIMD for (int j = 0; j < (count & -N); ++j)
    convert(j);
  if (count % N == 0) return;
  SIMD for (int j = 0; j < N; ++j)
    convert(i64(count) - N + j);
}

template <class A, class E>
__attribute__((noinline)) void gather(const E* from, i64 stride, int count, A* to) {
  if (stride == 1) {
    if constexpr (is_same_type<E, f16> && is_same_type<A, f32>)
      if (widen_f16_vectors((const u16*)from, to, count)) return;
    convert_span(count, [&](i64 j) __attribute__((always_inline)) {
      to[j] = A(kw::read_element(from + j));
    });
  } else if (stride == 0 && count > 0) {
    const A value = A(kw::read_element(from));
    SIMD for (int j = 0; j < count; ++j)
      to[j] = value;
  } else if constexpr (DTypeTraits<E>::IS_NARROW_FLOAT) {
    E packed[256];
    for (int first = 0; first < count; first += 256) {
      const int some = min(count - first, 256);
      gather_bits(from + first * stride, stride, some, packed);
      gather(packed, 1, some, to + first);
    }
  } else if constexpr (is_same_type<A, E>) {
    gather_bits(from, stride, count, to);
  } else {
    for (int j = 0; j < count; ++j) to[j] = A(kw::read_element(from + j * stride));
  }
}

template <class A, class E>
__attribute__((noinline)) void scatter(const A* from, int count, E* to, i64 stride) {
  if (stride != 1) {
    for (int j = 0; j < count; ++j) kw::write_element(to + j * stride, from[j]);
    return;
  }
  if constexpr (is_same_type<E, f16> && is_same_type<A, f32>)
    if (narrow_f16_vectors(from, (u16*)to, count)) return;
  convert_span(count,
               [&](i64 j) __attribute__((always_inline)) { kw::write_element(to + j, from[j]); });
}

template <class A, class E>
FUNCTION const A* read_span(const E* from, i64 stride, int count, A* buffer) {
  if constexpr (is_same_type<A, E>)
    if (stride == 1) return from;
  gather(from, stride, count, buffer);
  return buffer;
}

// Where a loop should write its results: `to` itself, or a buffer that finish_span() converts into
// it.
template <class A, class E>
FUNCTION A* start_span(E* to, i64 stride, A* buffer) {
  if constexpr (is_same_type<A, E>)
    if (stride == 1) return to;
  return buffer;
}

template <class A, class E>
FUNCTION void finish_span(const A* values, int count, E* to, i64 stride) {
  if ((const void*)values != to) scatter(values, count, to, stride);
}

template <class E, class A>
FUNCTION void write_one(E* to, A value) {
  kw::write_element(to, value);
}

template <class A>
FUNCTION bool all_finite(const A* values, int count) {
  int others = 0;
  _Pragma("omp simd reduction(| : others)") for (int j = 0; j < count; ++j) others |=
      !isfinite(values[j]);
  return !others;
}
