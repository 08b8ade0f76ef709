// The 16-bit types only store: read one with acc(x), and make one with T(value).
struct f16 {
  u16 bits;
  f16() = default;
  template <class A>
  FUNCTION explicit f16(A x) : bits(u16(narrow_f16(before_narrowing(decltype(x + 0.0f)(x)), 0))) {}
  FUNCTION explicit operator float() const { return widen_f16(bits); }
};

struct bf16 {
  u16 bits;
  bf16() = default;
  template <class A>
  FUNCTION explicit bf16(A x)
      : bits(u16(narrow_bf16(before_narrowing(decltype(x + 0.0f)(x)), 0))) {}
  FUNCTION explicit operator float() const { return as_float(u32(bits) << 16); }
};

typedef float f32;
typedef double f64;
