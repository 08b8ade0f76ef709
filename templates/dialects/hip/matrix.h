// MFMA from gfx908 on, and WMMA on gfx11 and gfx12. These give each lane one column of their
// result, and our interface wants one row. So they compute C^T = B^T A^T, with their operands
// exchanged. A lane may hold other k than AMD's manual says, which is harmless as long as A and B
// agree.
enum { GROUPS = 16, MEMBERS = WARP / GROUPS };
FUNCTION int group_of(int lane) { return lane & 15; }
FUNCTION int member_of(int lane) { return lane >> 4; }
FUNCTION int lane_of(int group, int member) { return member * 16 + group; }
FUNCTION int fma_lane_map(int lane) { return lane; }

#ifdef __AMDGCN__
template <class V, int COUNT>
using Registers = V __attribute__((ext_vector_type(COUNT)));
#endif

// A fragment or a C as the vector of V that an instruction takes, and back.
template <class V, class F>
FUNCTION Registers<V, sizeof(F) / sizeof(V)> as_vector(const F& matrix) {
  typedef Registers<V, sizeof(F) / sizeof(V)> Vector;
  return __builtin_bit_cast(Vector, matrix);
}

template <class C, class Vector>
FUNCTION void assign(C& c, Vector accum) {
  c = __builtin_bit_cast(C, accum);
}

#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define KW_HALVES K = 16, RUN = 4, A_DEPTH = 4
#if defined(__gfx908__) || defined(__gfx90a__)
// gfx908 lacks this shape for bf16.
// gfx90a's 16-bit MFMA flushes subnormal numbers, which in f16 start at 6e-5. The f32 one keeps
// them, at a quarter of the rate. A test of the operands before each instruction made kernels
// spill.
FUNCTION float widened(_Float16 x) { return x; }
FUNCTION float widened(short bits) { return as_float(u32(bits) << 16); }  // of a bf16

template <class Vector>
FUNCTION Registers<float, 4> multiply_widened(Vector a, Vector b, Registers<float, 4> accum) {
  UNROLL for (int d = 0; d < 4; ++d)
    accum = __builtin_amdgcn_mfma_f32_16x16x4f32(widened(a[d]), widened(b[d]), accum, 0, 0, 0);
  return accum;
}
#define KW_BF16 multiply_widened
#else
#define KW_BF16(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, 0, 0, 0)
#endif
#ifdef __gfx90a__
#define KW_F16 multiply_widened
#else
#define KW_F16(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#endif

template <class E>
struct Unit<E, 4> {
  enum { IS_HARDWARE = 1, K = 16, RUN = 4, A_DEPTH = 4, B_DEPTH = 4, B_BY_COLUMN = 0 };
  typedef float Held;

  template <class C, class A, class B>
  static FUNCTION void multiply_add(C& c, const A& a, const B& b) {
    auto accum = as_vector<float>(c);
    UNROLL for (int d = 0; d < 4; ++d)
      accum = __builtin_amdgcn_mfma_f32_16x16x4f32(b.of[0][d], a.of[0][d], accum, 0, 0, 0);
    assign(c, accum);
  }
};

#ifndef __gfx908__
template <class E>
struct Unit<E, 8> {
  enum { IS_HARDWARE = 1, K = 4, RUN = 1, A_DEPTH = 1, B_DEPTH = 1, B_BY_COLUMN = 0 };
  typedef double Held;

  template <class C, class A, class B>
  static FUNCTION void multiply_add(C& c, const A& a, const B& b) {
    const auto accum = as_vector<double>(c);
    assign(c, __builtin_amdgcn_mfma_f64_16x16x4f64(b.of[0][0], a.of[0][0], accum, 0, 0, 0));
  }
};
#endif
#elif defined(__GFX11__)
// Both halves of the wave hold all of A and B.
#define KW_HALVES K = 16, RUN = 1, A_DEPTH = 16
#define KW_F16 __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define KW_BF16 __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32
#elif defined(__GFX12__)
#define KW_HALVES K = 16, RUN = 8, A_DEPTH = 8
#define KW_F16 __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#define KW_BF16 __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12
#endif

#ifdef KW_HALVES
template <class E>
struct Unit<E, 2> {
  enum { IS_HARDWARE = 1, KW_HALVES, B_DEPTH = A_DEPTH, B_BY_COLUMN = 0 };
  typedef u16 Held;

  template <class A, class B>
  static FUNCTION void multiply_add(MatrixC<E>& c, const A& a, const B& b) {
    if constexpr (__is_same(E, f16)) {
      assign(c, KW_F16(as_vector<_Float16>(b), as_vector<_Float16>(a), as_vector<float>(c)));
    } else {
      assign(c, KW_BF16(as_vector<short>(b), as_vector<short>(a), as_vector<float>(c)));
    }
  }
};
#undef KW_HALVES
#undef KW_F16
#undef KW_BF16
#endif
