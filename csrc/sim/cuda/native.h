// The rest of what nvcc gives a source, for native code only.
#pragma once

#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// The C library has some of these names for itself.
#define __expf expf
#define __logf logf
#define __log2f log2f
#define __sinf sinf
#define __cosf cosf
#define __powf powf

#define KW_DEFINE(A)                                         \
  inline A max(A a, A b) { return a > b || b != b ? a : b; } \
  inline A min(A a, A b) { return a < b || b != b ? a : b; }
KW_DEFINE(int)
KW_DEFINE(unsigned)
KW_DEFINE(long)
KW_DEFINE(unsigned long)
KW_DEFINE(long long)
KW_DEFINE(unsigned long long)
KW_DEFINE(float)
KW_DEFINE(double)
#undef KW_DEFINE
inline unsigned max(int a, unsigned b) { return max(unsigned(a), b); }
inline unsigned max(unsigned a, int b) { return max(a, unsigned(b)); }
inline unsigned min(int a, unsigned b) { return min(unsigned(a), b); }
inline unsigned min(unsigned a, int b) { return min(a, unsigned(b)); }

#define KW_DEFINE(name, A)                                           \
  struct alignas(2 * sizeof(A)) name##2 { A x, y; };                 \
  struct name##3 { A x, y, z; };                                     \
  struct alignas(16) name##4 { A x, y, z, w; };                      \
  inline name##2 make_##name##2(A x, A y) { return {x, y}; }         \
  inline name##3 make_##name##3(A x, A y, A z) { return {x, y, z}; } \
  inline name##4 make_##name##4(A x, A y, A z, A w) { return {x, y, z, w}; }
KW_DEFINE(int, int)
KW_DEFINE(uint, unsigned)
KW_DEFINE(float, float)
KW_DEFINE(double, double)
#undef KW_DEFINE
