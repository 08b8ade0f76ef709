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

// The state of one call of the body, on one element. Passes below PASSES are the reductions. Pass
// PASSES computes the results of a common row, and PASSES + 1 those of a rare one.
template <class A, int PASS, int PASSES, int KEPT>
struct RowVisit {
  RowFindings<A, PASSES> found;  // by the earlier passes
  A term;                        // this element's, in this pass
  bool holds;                    // whether `kept` lasts from pass to pass
  A kept[KEPT];
  bool is_rare;
};

// What row_sum() and the like become: pass STAGE records the term, and later ones get the result.
template <int STAGE, class A, int PASS, int PASSES, int KEPT, class V>
FUNCTION A reduction(LOCAL RowVisit<A, PASS, PASSES, KEPT>& visit, V term) {
  if (STAGE == PASS) visit.term = term;
  return visit.found.of[STAGE];
}

// What row_rare() becomes. It returns a compile-time constant, so the common rows' code has nothing
// of the rare path.
template <int COMMON, class A, int PASS, int PASSES, int KEPT>
FUNCTION bool rare(LOCAL RowVisit<A, PASS, PASSES, KEPT>& visit, bool condition) {
  visit.is_rare = condition;
  return PASS >= COMMON && PASS != PASSES;
}

// What row_keep() becomes: pass STAGE saves the value, and later ones reuse it if the row is held.
template <int STAGE, int SLOT, class A, int PASS, int PASSES, int KEPT, class V>
FUNCTION A keep(LOCAL RowVisit<A, PASS, PASSES, KEPT>& visit, V value) {
  if (STAGE < PASS && visit.holds) return visit.kept[SLOT];
  if (STAGE == PASS) visit.kept[SLOT] = value;
  return value;
}
