// The accumulator of a reduction with Operator. A GUARDED sum survives an overflow on the way to a
// result that fits: it keeps a second copy, with each term scaled by 2^-64, which is used if the
// plain sum is not finite.

template <class A, int N>
struct alignas(sizeof(A) * N) Total {
  A of[N];
};

// A total that may not fit A, as value * unit.
template <class A>
struct Scaled {
  A value, unit;
};

template <class Operator, class A, bool GUARDED>
struct Totals {
  enum { COPIES = 1 + GUARDED };
  typedef Operator Plain;
  typedef kw::Total<A, COPIES> Total;

  // What each copy's terms are multiplied by. No array has 2^64 elements.
  static FUNCTION A factor(int copy) {
    return GUARDED && copy ? A(1.0f / 4294967296 / 4294967296) : A(1);
  }

  static FUNCTION Total of(A term) {
    Total total;
    UNROLL for (int c = 0; c < COPIES; ++c)
      total.of[c] = term * factor(c);
    return total;
  }

  static FUNCTION Total identity() { return of(Operator::identity()); }

  static FUNCTION Total merge(Total a, Total b) {
    UNROLL for (int c = 0; c < COPIES; ++c)
      a.of[c] = Operator::merge(a.of[c], b.of[c]);
    return a;
  }

  static FUNCTION Scaled<A> settled(Total total) {
    const bool overflowed = GUARDED && !isfinite(total.of[0]);
    const Scaled<A> scaled = {overflowed ? total.of[COPIES - 1] : total.of[0],
                              overflowed ? 1 / factor(1) : A(1)};
    return scaled;
  }
};
