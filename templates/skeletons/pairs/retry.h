// The fallback for an atom whose sums are not finite. The fast loops test nothing, so the cause may
// only be an intermediate's overflow, or 0 times infinity. The atom's thread adds up its pairs
// again, slowly, and if that fails too it reports a fault.

template <class P>
FUNCTION bool kw_are_finite(Sums sums) {
  bool are = true;
  UNROLL for (int k = 0; k < P::SUMS; ++k)
    are &= isfinite(sums.of[k]);
  return are;
}

// Kahan's summation, since one thread may add a million terms.
template <class P>
struct kw_Retry {
  Atom own;
  Sums sums, lost;
  int culprit;  // the first partner whose contribution was not finite, or -1

  FUNCTION void add(LOCAL const Job& job, int j, Atom partner, Separation d, bool counts) {
    const Sums none = {},
               contribution = pick(counts, P::retry(job, own, partner, kw_direction_of(d)), none);
    UNROLL for (int k = 0; k < P::SUMS; ++k) {
      const acc term = contribution.of[k] - lost.of[k], sum = sums.of[k] + term;
      lost.of[k] = (sum - sums.of[k]) - term, sums.of[k] = sum;
    }
    culprit = culprit < 0 && !kw_are_finite<P>(contribution) ? j : culprit;
  }
};

// The first atom after `last` that atom i does not meet, or else the number of atoms.
FUNCTION int kw_next_left_out(LOCAL const Job& job, int i, int last) {
  int next = i > last ? i : job.layout->atoms;
  NO_UNROLL for (int e = 0; EXCLUDES && e < job.layout->exclusions; ++e) {
    const int a = excluded_atom(job, e, 0), b = excluded_atom(job, e, 1);
    const int other = a == i ? b : b == i ? a : last;
    if (other > last) next = min(next, other);
  }
  return next;
}

template <class P>
FUNCTION Sums kw_retry_all_pairs(LOCAL const Job& job, int i) {
  kw_Retry<P> retry = {P::load(job, i), {}, {}, -1};
  NO_UNROLL for (int j = per_lane(0), left_out = -1;
                 j < per_lane(job.layout->atoms) && isfinite(retry.sums.of[0]); ++j) {
    if (j > left_out) left_out = kw_next_left_out(job, i, left_out);
    if (j == left_out) continue;
    const Atom partner = P::load(job, j);
    retry.add(job, j, partner, separation(retry.own, partner), true);
  }
  if (retry.culprit >= 0) kw_report_properties(job, retry.culprit);
  return retry.sums;
}

// `is_bad` says that a position or an exclusion has been reported.
template <class P>
FUNCTION void kw_finish_all_pairs(LOCAL const Job& job, int i, Sums sums, bool is_bad) {
  if (!is_bad && !kw_are_finite<P>(sums)) sums = kw_retry_all_pairs<P>(job, i);
  if (!P::finish(job, i, spoiled_if(is_bad, sums))) kw_report_result(job, i);
}
