// What a pass over pairs is written with. A pass is a struct of:
//   load(job, i)                  the Atom: its coordinates, then whatever else the pass needs
//   is_far(a, b, squared)         whether add<true>, which may be quicker, is right for a pair
//   add<FAR>(job, sums, a, b, d)  atom a's sums, with b's share
//   finish(job, i, sums)          stores what atom i has found
// It uses the first SUMS of the sums, and takes BATCH partners at once.

enum { ENERGY = 3 };  // among sums, after the force

// Whole vectors, so that it moves in few loads.
template <int WORDS>
struct alignas(16) Record {
  acc of[(WORDS + 3) / 4 * 4];
};

template <int COUNT>
struct Tally {
  acc of[COUNT];
};

// From the second atom to the first.
struct Separation {
  acc of[3], squared;
};

template <class A>
FUNCTION A atom_at(LOCAL const Job& job, int i) {
  A atom = {};
  UNROLL for (int k = 0; k < 3; ++k) atom.of[k] = coordinate(job, i, k);
  return atom;
}

template <class A>
FUNCTION bool is_placed(A atom) {
  return isfinite(atom.of[0]) & isfinite(atom.of[1]) & isfinite(atom.of[2]);
}

FUNCTION Separation separation_of(acc x, acc y, acc z) {
  const Separation d = {{x, y, z}, x * x + y * y + z * z};
  return d;
}

template <class A>
FUNCTION Separation separation(A a, A b) {
  return separation_of(a.of[0] - b.of[0], a.of[1] - b.of[1], a.of[2] - b.of[2]);
}

// Adds the force `factor * d`.
template <class S>
FUNCTION S push(S sums, Separation d, acc factor) {
  UNROLL for (int k = 0; k < 3; ++k) sums.of[k] += factor * d.of[k];
  return sums;
}

// Unlike a product with 0, this keeps a NaN out.
template <int COUNT>
FUNCTION Tally<COUNT> pick(bool first, Tally<COUNT> a, Tally<COUNT> b) {
  UNROLL for (int k = 0; k < COUNT; ++k) a.of[k] = first ? a.of[k] : b.of[k];
  return a;
}

template <int COUNT>
FUNCTION Tally<COUNT> spoiled_if(bool bad, Tally<COUNT> sums) {
  UNROLL for (int k = 0; k < COUNT; ++k) sums.of[k] = bad ? acc(not_a_number()) : sums.of[k];
  return sums;
}

FUNCTION void leave_energy(LOCAL const Job& job, int i, acc energy) {
  if (job.layout->with_energy)
    job.work[i] = energy;
  else if (i == 0)
    *energy_at(job) = not_a_number();
}
