// As in NumPy and PyTorch, these give NaN if either side is NaN.
template <class A, class B>
FUNCTION auto max(A a, B b) -> decltype(a + b) {
  return ((a > b) | (a != a)) ? a : b;
}

template <class A, class B>
FUNCTION auto min(A a, B b) -> decltype(a + b) {
  return ((a < b) | (a != a)) ? a : b;
}

// `condition ? a : b` for numbers. A CPU's compiler turns a chain of ?: into branches,
// which keep it from vectorising a loop and from moving work out of one, so there this blends bits.
template <class A, class B>
FUNCTION auto choose(bool condition, A a, B b) -> decltype(a + b) {
#if defined(KW_CHOOSES_BY_BITS)
  typedef decltype(a + b) Number;
  typedef typename UnsignedOf<sizeof(Number)>::Type Bits;
  const Bits yes = __builtin_bit_cast(Bits, Number(a)), no = __builtin_bit_cast(Bits, Number(b));
  return __builtin_bit_cast(Number, no ^ ((yes ^ no) & -Bits(condition)));
#else
  return condition ? a : b;
#endif
}

// To two ulps, where x and the result are normal numbers, 0 or infinite. A dialect that has a
// quicker way for f32 overloads these.
template <class A>
FUNCTION A fast_rsqrt(A x) {
  return rsqrt(x);
}

template <class A>
FUNCTION A fast_reciprocal(A x) {
  return 1 / x;
}

// To three ulps, but near 1 the error is up to 2^-21 however small the result is.
template <class A>
FUNCTION A fast_log(A x) {
  return log(x);
}

// Returns `x`, a warp-uniform value. HIP's overload forces it into a vector register (VGPR), since
// deeply nested loops run out of scalar registers (SGPRs).
template <class V>
FUNCTION V per_lane(V x) {
  return x;
}

FUNCTION i32 abs(i32 x) { return x < 0 ? i32(0 - u32(x)) : x; }
FUNCTION i64 abs(i64 x) { return x < 0 ? i64(0 - u64(x)) : x; }

FUNCTION float infinity() { return as_float(0x7f800000u); }
FUNCTION float not_a_number() { return as_float(0x7fc00000u); }

// 2^x, but 0 where that is subnormal in f32. It is one instruction on a GPU, and it keeps a CPU
// from the slow products of subnormal numbers. A template is compiled only if it is called.
#if defined(KW_SLOW_EXP2)
template <class A = float>
FUNCTION A fast_exp2(float x) {
  return exp2(A(choose(x < -126, -infinity(), x)));
}
#else
FUNCTION float fast_exp2(float x) { return exp2_normal(x); }
#endif
#if HAS_F64
template <class A = double>
FUNCTION A fast_exp2(double x) {
  return exp2(A(x));
}
#endif

// With an absolute error of up to 2^-21 in f32.
template <class A>
FUNCTION A fast_tanh(A x) {
  if (sizeof(A) == 8) return tanh(x);
  return 1 - 2 * fast_reciprocal(1 + fast_exp2(x * A(2.88539008f)));
}

// With an absolute error of up to 2^-21 in f32: 1 less erfc, whose logarithm is a minimax fit.
template <class A>
FUNCTION A fast_erf(A x) {
#if HAS_F64
  typedef decltype(x + 0.0) Wide;
  if (sizeof(A) == 8) return erf(Wide(x));
#endif
  const float a = min(abs(float(x)), 4.0f);
  float p = -3.33830576e-05f;
  p = p * a + 0.000350471673f;
  p = p * a - 0.0011939418f;
  p = p * a - 0.00123373896f;
  p = p * a + 0.0286299996f;
  p = p * a - 0.148639113f;
  p = p * a - 0.918386757f;
  p = p * a - 1.62791038f;
  return copysign(1 - fast_exp2(p * a), float(x));
}

template <class A>
FUNCTION bool isnan(A x) {
  return x != x;
}

template <class A>
FUNCTION bool isinf(A x) {
  return abs(x) == infinity();
}

template <class A>
FUNCTION bool isfinite(A x) {
  return abs(x) < infinity();
}

// An f32 that rounds to a narrow float as x itself would. From f64 that takes rounding to odd,
// since rounding to nearest twice can land on the wrong side of a tie.
FUNCTION float before_narrowing(float x) { return x; }
#if HAS_F64
FUNCTION float before_narrowing(double x) {
  const float nearest = float(x);
  const u32 toward_zero = as_bits(nearest) - (abs(double(nearest)) > abs(x));
  return as_float(toward_zero | (double(nearest) != x));
}
#endif

// An integer is rounded to odd at a bit that leaves it from 11 to 24 digits. Only bf16, which has
// 8, can hold one that is large enough to need that.
template <class I>
FUNCTION float before_narrowing(I x) {
#if defined(KW_CONVERTS_I64_SINGLY)
  if (sizeof(I) == 8 && __builtin_expect(u64(x) >> 24 == 0, true)) return float(i32(x));
#endif
  const I sign = x < 0 ? ~I(0) : I(0), size = x ^ sign;
  const u64 ones = u64(size) >> 52 ? (u64(1) << 42) - 1 : (u64(size) >> 38 ? 0xfffffffu : 0x3fffu);
  const I dropped = size >> 24 ? I(ones) : I(0);
  return float((x | ((x & dropped) + dropped)) & ~dropped);
}
