// The fallback of pairs/retry.h, for the pairs within a cutoff.

// The slots whose results are not finite are queued in a part that only the sort needs.
FUNCTION GLOBAL i32* kw_retry_at(LOCAL const Job& job, int place) {
  return job.list + per_lane(job.layout->parts.arrivals) + place;
}

template <class P>
struct kw_NearRetry {
  kw_Retry<P> retry;

  FUNCTION void meet(LOCAL const Job& job, int other) {
    const Grid grid = grid_of(job);
    const Atom partner = load_atom<P>(job, other);
    const Separation d = separation(grid, retry.own, partner);
    retry.add(job, sites_of(job)[other].atom, partner, d, d.squared <= grid.cutoff_squared);
  }
};

// A kernel of its own, since its registers would halve the occupancy of sum_neighbours.
template <class P>
FUNCTION void kw_retry_neighbours(Job job) {
  job.work = per_lane(job.work), job.list = per_lane(job.list);
  const kw_Range places = kw_block_range(job, per_lane(header_of(job)->retries));
  int failed = -1, culprit = -1;
  NO_UNROLL for (int place = places.first + job.thread_index; place < places.end;
                 place += LINE_THREADS) {
    const int slot = *kw_retry_at(job, place), i = sites_of(job)[slot].atom;
    kw_NearRetry<P> again = {{load_atom<P>(job, slot), {}, {}, -1}};
    search(job, slot, again);
    if (!P::finish(job, i, again.retry.sums)) failed = i, culprit = again.retry.culprit;
  }
  if (culprit >= 0) kw_report_properties(job, culprit);
  if (failed >= 0) kw_report_result(job, failed);
}
