// The reductions that a body can ask of its row. `inverse_width` is 1 / width: a mean scales each
// term, so that it overflows only if the mean itself does.

template <class A>
struct RowSum {
  enum { WHOLE_ROW = 1 };
  static FUNCTION A identity() { return 0; }
  static FUNCTION A merge(A a, A b) { return a + b; }
  static FUNCTION A step(A total, A term, A inverse_width) { return total + term; }
};

template <class A>
struct RowMean {
  enum { WHOLE_ROW = 1 };
  static FUNCTION A identity() { return 0; }
  static FUNCTION A merge(A a, A b) { return a + b; }
  static FUNCTION A step(A total, A term, A inverse_width) { return total + term * inverse_width; }
};

template <class A>
struct RowMeanSquare {
  enum { WHOLE_ROW = 1 };
  static FUNCTION A identity() { return 0; }
  static FUNCTION A merge(A a, A b) { return a + b; }
  static FUNCTION A step(A total, A term, A inverse_width) {
    return total + term * inverse_width * term;
  }
};

template <class A>
struct RowMax {
  enum { WHOLE_ROW = 1 };
  static FUNCTION A identity() { return -infinity(); }
  static FUNCTION A merge(A a, A b) { return max(a, b); }
  static FUNCTION A step(A total, A term, A inverse_width) { return max(total, term); }
};

template <class A>
struct RowMin {
  enum { WHOLE_ROW = 1 };
  static FUNCTION A identity() { return infinity(); }
  static FUNCTION A merge(A a, A b) { return min(a, b); }
  static FUNCTION A step(A total, A term, A inverse_width) { return min(total, term); }
};

// A sum over column 0 alone. Adding -0 changes no number, not even the sign of a zero.
template <class A>
struct RowFirst {
  enum { WHOLE_ROW = 0 };
  static FUNCTION A identity() { return -A(0); }
  static FUNCTION A merge(A a, A b) { return a + b; }
  static FUNCTION A step(A total, A term, A inverse_width) { return term; }
};

template <class A, int PASSES>
struct RowFindings {
  A of[PASSES];
};

// One run of the body on one element. Pass number PASSES gives the results, and the next one those
// of a rare row.
template <class A, int PASS, int PASSES, int KEPT>
struct RowVisit {
  RowFindings<A, PASSES> found;  // by the earlier passes
  A term;                        // this element's, in this pass
  bool holds;                    // whether `kept` lasts from pass to pass
  A kept[KEPT];
  bool is_rare;
};

template <int STAGE, class A, int PASS, int PASSES, int KEPT, class V>
FUNCTION A reduction(LOCAL RowVisit<A, PASS, PASSES, KEPT>& visit, V term) {
  if (STAGE == PASS) visit.term = term;
  return visit.found.of[STAGE];
}

// The answer is a constant, so the other rows' code has nothing of the rare ones'.
template <int COMMON, class A, int PASS, int PASSES, int KEPT>
FUNCTION bool rare(LOCAL RowVisit<A, PASS, PASSES, KEPT>& visit, bool condition) {
  visit.is_rare = condition;
  return PASS >= COMMON && PASS != PASSES;
}

template <int STAGE, int SLOT, class A, int PASS, int PASSES, int KEPT, class V>
FUNCTION A keep(LOCAL RowVisit<A, PASS, PASSES, KEPT>& visit, V value) {
  if (STAGE < PASS && visit.holds) return visit.kept[SLOT];
  if (STAGE == PASS) visit.kept[SLOT] = value;
  return value;
}
