// Butterfly reductions by shuffles. Every lane of the warp calls these, and gets the result.

struct SumOperator {
  template <class A>
  static FUNCTION A merge(A a, A b) {
    return a += b;
  }
};

struct MaxOperator {
  template <class A>
  static FUNCTION A merge(A a, A b) {
    return max(a, b);
  }
};

// A struct that is too large for one shuffle overloads this.
template <class A>
FUNCTION A of_partner(A value, int mask) {
  return shuffle_xor(value, mask);
}

// Reduces with R::merge() within each group of `group_size` adjacent lanes, which is a power of two
// or more than a warp.
template <class R, class A>
FUNCTION A shuffle_reduce(A value, int group_size = WARP) {
  UNROLL for (int mask = WARP / 2; mask > 0; mask /= 2) {
    if (mask < group_size) value = R::merge(value, of_partner(value, mask));
  }
  return value;
}

template <class A>
FUNCTION A warp_sum(A value) {
  return shuffle_reduce<SumOperator>(value);
}

template <class A>
FUNCTION A warp_max(A value) {
  return shuffle_reduce<MaxOperator>(value);
}

template <class A>
FUNCTION A warp_min(A value) {
  return -warp_max(-value);
}

#if !defined(KW_HAS_WARP_ANY)
FUNCTION bool warp_any(bool condition) { return warp_max(int(condition)); }
#endif
