// Metal's scalars and vectors.
#pragma once

typedef unsigned char uchar, uint8_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned int uint, uint32_t;
typedef unsigned long ulong, uint64_t, size_t, uintptr_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, ptrdiff_t, intptr_t;

template <class A, int N>
using vec = A __attribute__((ext_vector_type(N)));

// clang-format off
#define KW_VECTOR_ELEMENTS(X) \
  X(char) X(uchar) X(short) X(ushort) X(int) X(uint) X(long) X(ulong) X(half) X(float)
// clang-format on
#define KW_DEFINE(A)      \
  typedef vec<A, 2> A##2; \
  typedef vec<A, 3> A##3; \
  typedef vec<A, 4> A##4;
KW_VECTOR_ELEMENTS(KW_DEFINE)
#undef KW_DEFINE

// `float4(...)` is lowered to this: one value for all, one for each, or another vector.
template <class V, class... A>
V kw_sim_vector(A... values) {
  typedef decltype(+V().x) Element;
  if constexpr (sizeof...(A) != 1) {
    return V{static_cast<__typeof__(V().x)>(Element(values))...};
  } else if constexpr ((__is_arithmetic(A) && ...)) {
    return (V)(static_cast<__typeof__(V().x)>(values), ...);
  } else {
    return __builtin_convertvector((values, ...), V);
  }
}

template <class To, class From>
To as_type(From value) {
  return __builtin_bit_cast(To, value);
}

// It widens by itself, and narrows only when told to.
struct bfloat {
  ushort bits;
  bfloat() thread = default;
  bfloat() threadgroup = default;
  explicit bfloat(float x)
      : bits(x != x ? 0x7fc0 : (as_type<uint>(x) + 0x7fff + (as_type<uint>(x) >> 16 & 1)) >> 16) {}
  operator float() const { return as_type<float>(uint(bits) << 16); }
};
