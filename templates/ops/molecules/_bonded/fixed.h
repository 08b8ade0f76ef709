// Adds numbers to a FixedSum. A fine unit is 2^-32 in f32 and 2^-44 in f64, and a coarse one is
// 2^44 of those, so that most f32 numbers need one atomic. Neither part overflows within 2^19
// terms.

FUNCTION acc coarse_unit() { return sizeof(acc) == 4 ? 4096 : 1; }
FUNCTION acc fine_unit() { return coarse_unit() / 17592186044416.0; }

// `coarse` is kept doubled. Its lowest bit says that a term was not finite, or was too large.
FUNCTION void add_fixed(GLOBAL FixedSum* sum, acc value) {
  const acc coarse = trunc(value / coarse_unit());
  if (!(abs(coarse) < 8796093022208.0)) {
    atomic_or((GLOBAL u32*)&sum->coarse, 1u);
    return;
  }
  if (coarse != 0) atomic_add(&sum->coarse, 2 * i64(coarse));
  atomic_add(&sum->fine, i64(rint((value - coarse * coarse_unit()) / fine_unit())));
}

FUNCTION acc value_of(GLOBAL const FixedSum* sum) {
  const i64 coarse = sum->coarse;
  const acc value = acc(coarse / 2) * coarse_unit() + acc(sum->fine) * fine_unit();
  return coarse & 1 ? acc(not_a_number()) : value;
}
