// All pairs. A task has one of its own atoms in each SIMD lane, and broadcasts one partner at a
// time.

struct kw_SharedStorage {
  Atom tile[TILE];
  Excluded excluded;
};

template <class P>
FUNCTION void sweep(const Job& job, kw_SharedStorage& storage) {
  const int atoms = job.layout->atoms;
  const kw_Range own = {job.block * CPU_OWN, min((job.block + 1) * CPU_OWN, atoms)};
  kw_StructOfArrays<Atom, CPU_OWN> held;
  kw_StructOfArrays<Sums, CPU_OWN> totals = {};
  for (int i = 0; i < CPU_OWN; ++i) held.set(i, P::load(job, min(own.first + i, atoms - 1)));
  collect_exclusions(job, storage.excluded, own);

  for (int first = 0; first < atoms; first += TILE) {
    const int count = min(atoms - first, int(TILE));
    stage_tile<P>(job, storage.tile, storage.excluded, own, first, count);
    kw_StructOfArrays<Sums, CPU_OWN> sums = {};  // of one tile, so that rounding does not build up
    for (int j = 0; j < count; ++j) {
      const Atom partner = storage.tile[j];
      const u32 self = u32(first + j - own.first);
      const u32 left_out = (EXCLUDES ? storage.excluded.masks[EXCLUDES ? j : 0][0] : 0) |
                           (self < CPU_OWN ? 1u << self : 0);
      int is_far = P::HAS_FAR_FORM && !left_out;
      for (int i = 0; i < CPU_OWN; ++i)
        is_far &= P::is_far(job, held.get(i), partner, separation(held.get(i), partner).squared);
      if (is_far) {
        for (int i = 0; i < CPU_OWN; ++i)
          sums.set(i, add_to_first<P, true>(job, sums.get(i), held.get(i), partner,
                                            separation(held.get(i), partner)));
        continue;
      }
      for (int i = 0; i < CPU_OWN; ++i) {
        const Sums more = add_to_first<P, false>(job, sums.get(i), held.get(i), partner,
                                                 separation(held.get(i), partner));
        sums.set(i, pick(!(left_out >> i & 1), more, sums.get(i)));
      }
    }
    for (int k = 0; k < P::SUMS; ++k)
      for (int i = 0; i < CPU_OWN; ++i) totals.of[k][i] += sums.of[k][i];
  }

  for (int i = own.first; i < own.end; ++i)
    kw_finish_all_pairs<P>(job, i, totals.get(i - own.first), storage.excluded.bad);
}
