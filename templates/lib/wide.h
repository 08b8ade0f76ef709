// Extended-range floats: the significand of A, with an int for the exponent. They are slow, and
// serve the fallback paths that recompute a result which came out infinite or NaN.

// The unbiased exponent field: the least value for 0 and subnormal numbers, and the greatest for
// infinity and NaN.
FUNCTION int exponent_of(float x) { return int(as_bits(x) >> 23 & 0xff) - 127; }
FUNCTION float power_of_two(float, int n) {
  return as_float(u32(min(max(n, -126), 127) + 127) << 23);
}
#if HAS_F64
FUNCTION int exponent_of(double x) { return int(as_bits(x) >> 52 & 0x7ff) - 1023; }
FUNCTION double power_of_two(double, int n) {
  return as_double(u64(min(max(n, -1022), 1023) + 1023) << 52);
}
#endif

// x * 2^n, where x is near 1 or the result is.
template <class A>
FUNCTION A times_power(A x, int n) {
  return x * power_of_two(x, n / 2) * power_of_two(x, n - n / 2);
}

// fraction * 2^exponent
template <class A>
struct Wide {
  A fraction;
  int exponent;
};

template <class A>
FUNCTION Wide<A> wide(A x, int exponent = 0) {
  enum { OF_ZERO = -(1 << 20) };  // so that no sum is aligned to a zero
  const int own = exponent_of(x);
  const Wide<A> number = {times_power(x, -own), x == 0 ? int(OF_ZERO) : exponent + own};
  return number;
}

template <class A>
FUNCTION A narrowed(Wide<A> a) {
  return times_power(a.fraction, a.exponent);
}

template <class A>
FUNCTION Wide<A> operator*(Wide<A> a, Wide<A> b) {
  return wide(a.fraction * b.fraction, a.exponent + b.exponent);
}

template <class A>
FUNCTION Wide<A> operator+(Wide<A> a, Wide<A> b) {
  const int exponent = max(a.exponent, b.exponent);
  return wide(times_power(a.fraction, a.exponent - exponent) +
                  times_power(b.fraction, b.exponent - exponent),
              exponent);
}

template <class A>
FUNCTION Wide<A> operator-(Wide<A> a, Wide<A> b) {
  b.fraction = -b.fraction;
  return a + b;
}

// Makes a fallback path read a kernel's argument from memory at each use. AMD's compiler would
// otherwise keep its fields in scalar registers, of which the fast path has none to spare.
template <class S>
FUNCTION PARAMETER S& in_memory(PARAMETER S& argument) {
  return *(PARAMETER S*)((PARAMETER char*)&argument + per_lane(0));
}
