// CUDA's maths functions, as the host's C library has them.
#pragma once

// A declaration has to match the one in <math.h>, which native code may include.
#if __has_include(<gnu/libc-version.h>)
#define KW_AS_LIBC noexcept
#else
#define KW_AS_LIBC
#endif

// clang-format off
#define KW_UNARY_MATHS(X)                                                                        \
  X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sqrt) X(cbrt) X(erf) X(erfc) X(sin) \
  X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)       \
  X(floor) X(ceil) X(trunc) X(rint) X(round) X(nearbyint) X(fabs) X(lgamma) X(tgamma)
#define KW_BINARY_MATHS(X) X(pow) X(atan2) X(fmod) X(copysign) X(fmax) X(fmin) X(hypot)
// clang-format on

extern "C" {
#define KW_DECLARE(name)           \
  float name##f(float) KW_AS_LIBC; \
  double name(double) KW_AS_LIBC;
KW_UNARY_MATHS(KW_DECLARE)
#undef KW_DECLARE
#define KW_DECLARE(name)                  \
  float name##f(float, float) KW_AS_LIBC; \
  double name(double, double) KW_AS_LIBC;
KW_BINARY_MATHS(KW_DECLARE)
#undef KW_DECLARE
float fmaf(float, float, float) KW_AS_LIBC;
double fma(double, double, double) KW_AS_LIBC;
}

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline unsigned __umulhi(unsigned a, unsigned b) { return 1ul * a * b >> 32; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
