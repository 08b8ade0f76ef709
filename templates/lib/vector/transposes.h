// Transposes in the CPU's SIMD registers.

// These lanes of p, followed by q. GCC makes poor code of a list of elements.
template <int... LANES, class Vector>
FUNCTION Vector picked_lanes(const Vector& p, const Vector& q) {
#if defined(__clang__)
  return __builtin_shufflevector(p, q, LANES...);
#else
  return __builtin_shuffle(p, q, decltype(p < q){LANES...});
#endif
}

// The lines that are transposed at once. AVX shuffles within the halves of a register, so it does
// two blocks of 4 x 4 for the price of one.
template <class A>
constexpr int TRANSPOSED_LINES = sizeof(A) == 4 && SIMD_BYTES >= 32 ? 8 : 4;

// A vector of N lanes: four from `low`, and the rest from `high`.
template <int N, class A>
FUNCTION typename Simd<A, N>::Vector load_fours(const A* low, const A* high) {
  const typename Simd<A, 4>::Vector first = Simd<A, 4>::at(low);
  if constexpr (N == 4) {
    return first;
  } else {
    typename Simd<A, N>::Vector both;
#if defined(__AVX__)
    asm("vinsertf128 $1, %2, %t1, %0" : "=x"(both) : "x"(first), "m"(Simd<A, 4>::at(high)));
#endif
    return both;
  }
}

// Transposes 4 x 4 elements, in each half if a vector has 8.
template <class Vector>
FUNCTION void transpose_fours(Vector (&v)[4]) {
  constexpr int SIZE = sizeof(v[0][0]), COUNT = sizeof(Vector) / SIZE;
  Vector w[4];
  _Pragma("GCC unroll 2") for (int i = 0; i < 4; i += 2) {
    const Vector &p = v[i], &q = v[i + 1];
    if constexpr (COUNT == 8) {
      w[i] = picked_lanes<0, 8, 1, 9, 4, 12, 5, 13>(p, q);
      w[i + 1] = picked_lanes<2, 10, 3, 11, 6, 14, 7, 15>(p, q);
    } else if constexpr (SIZE == 8) {  // these do not cross 16 bytes
      w[i] = picked_lanes<0, 4, 2, 6>(p, q), w[i + 1] = picked_lanes<1, 5, 3, 7>(p, q);
    } else {
      w[i] = picked_lanes<0, 4, 1, 5>(p, q), w[i + 1] = picked_lanes<2, 6, 3, 7>(p, q);
    }
  }
  _Pragma("GCC unroll 2") for (int i = 0; i < 2; ++i) {
    const Vector &p = w[i], &q = w[i + 2];
    Vector &low = v[SIZE == 8 ? i : 2 * i], &high = v[SIZE == 8 ? i + 2 : 2 * i + 1];
    if constexpr (COUNT == 8) {
      low = picked_lanes<0, 1, 8, 9, 4, 5, 12, 13>(p, q);
      high = picked_lanes<2, 3, 10, 11, 6, 7, 14, 15>(p, q);
    } else {
      low = picked_lanes<0, 1, 4, 5>(p, q), high = picked_lanes<2, 3, 6, 7>(p, q);
    }
  }
}
