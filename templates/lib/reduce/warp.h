// Every lane of the warp calls these, and every lane gets the result.
template <class A>
FUNCTION A warp_sum(A value) {
  UNROLL for (int mask = WARP / 2; mask > 0; mask /= 2)
    value += shuffle_xor(value, mask);
  return value;
}

template <class A>
FUNCTION A warp_max(A value) {
  UNROLL for (int mask = WARP / 2; mask > 0; mask /= 2)
    value = max(value, shuffle_xor(value, mask));
  return value;
}

template <class A>
FUNCTION A warp_min(A value) {
  return -warp_max(-value);
}

#if !defined(KW_HAS_WARP_ANY)
FUNCTION bool warp_any(bool condition) { return warp_max(int(condition)); }
#endif
