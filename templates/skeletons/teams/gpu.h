// A team is the threads of a block that work on one row, or on one result of a reduction.
// Every thread of the block calls these, and gets its team's result. R has identity() and merge().

enum { MOST_WARPS = 512 / WARP };  // in a team

// A team of neighbouring threads: a power of two up to a warp, or the whole block in whole warps.
// `scratch` has a value for each warp, and is in use until the next barrier.
template <class R, class A>
FUNCTION A merge_along(A value, int team, int thread_index, SHARED A* scratch) {
  UNROLL for (int mask = WARP / 2; mask > 0; mask /= 2) {
    if (mask < team) value = R::merge(value, shuffle_xor(value, mask));
  }
  if (team <= WARP) return value;
  if (thread_index % WARP == 0) scratch[thread_index / WARP] = value;
  barrier();
  const int warps = team / WARP;
  if (int(MOST_WARPS) > int(WARP)) {  // too few lanes to take one warp's value each
    value = scratch[0];
    NO_UNROLL for (int warp = 1; warp < warps; ++warp) value = R::merge(value, scratch[warp]);
    return value;
  }
  if (warps <= 4) {
    value = R::merge(scratch[0], scratch[1]);
    UNROLL for (int warp = 2; warp < 4; ++warp) {
      if (warp < warps) value = R::merge(value, scratch[warp]);
    }
    return value;
  }
  value = thread_index % MOST_WARPS < warps ? scratch[thread_index % MOST_WARPS] : R::identity();
  UNROLL for (int mask = MOST_WARPS / 2; mask > 0; mask /= 2) value = R::merge(value, shuffle_xor(value, mask));
  return value;
}

// A team of threads that are `teams` apart, in a block of `threads`; both are powers of two.
// Each thread has N values, and `scratch` has room for all of them.
template <class R, class A, int N>
FUNCTION Values<A, N> merge_across(Values<A, N> values, int teams, int threads, int thread_index, SHARED A* scratch) {
  if (teams == threads) return values;
  barrier();  // the last merge has been read
  UNROLL for (int j = 0; j < N; ++j) scratch[j * threads + thread_index] = values.of[j];
  NO_UNROLL for (int distance = threads / 2; distance >= teams; distance /= 2) {
    barrier();
    if (thread_index >= distance) continue;
    UNROLL for (int j = 0; j < N; ++j) {
      values.of[j] = R::merge(values.of[j], scratch[j * threads + thread_index + distance]);
      scratch[j * threads + thread_index] = values.of[j];
    }
  }
  barrier();
  UNROLL for (int j = 0; j < N; ++j) values.of[j] = scratch[j * threads + (thread_index & (teams - 1))];
  return values;
}

template <class R, class A>
FUNCTION A merge_across(A value, int teams, int threads, int thread_index, SHARED A* scratch) {
  const Values<A, 1> values = {{value}};
  return merge_across<R>(values, teams, threads, thread_index, scratch).of[0];
}
