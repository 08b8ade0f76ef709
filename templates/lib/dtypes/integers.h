// Conversions to an integer type whose values are from `lowest` to `highest`. An integer wraps when
// it is stored. A float truncates and saturates, and NaN gives 0.

template <class V, class A>
FUNCTION V saturated(A x, V lowest, V highest) {
  const A low = A(lowest), top = A(highest / 2 + 1) * 2;  // both are exact
#if defined(KW_CONVERTS_I64_SINGLY)
  if (sizeof(V) == 8 && __builtin_expect(x > low && x < top, true)) return V(x);
#endif
  const V inside = V(((x > low) & (x < top)) ? x : A(0));
  return x >= top ? highest : (x <= low ? lowest : inside);
}

template <class V, class I>
FUNCTION V to_integer(I x, V, V) {
  return V(x);
}

template <class V>
FUNCTION V to_integer(float x, V lowest, V highest) {
  return kw::saturated(x, lowest, highest);
}

#if defined(__NVCC__)
FUNCTION int to_integer(float x, int lowest, int highest) {  // the instruction has the same rules
  return ::max(::min(__float2int_rz(x), highest), lowest);
}
#endif

#if HAS_F64
template <class V>
FUNCTION V to_integer(double x, V lowest, V highest) {
  return kw::saturated(x, lowest, highest);
}
#endif
