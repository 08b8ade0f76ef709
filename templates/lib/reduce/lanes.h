// States on the CPU. Each SIMD lane has a state of its own, and runs the state's scalar code.

struct AnyNumber {
  template <class A, class = decltype(A() * A())>
  operator A() const;
};

// How many fields a plain struct has: the most that its braces take. Call it with 0.
template <class S, class... Fields>
constexpr int count_fields(float) {
  return int(sizeof...(Fields)) - 1;
}
template <class S, class... Fields, class = decltype(S{{Fields()}...})>
constexpr int count_fields(int) {
  return count_fields<S, Fields..., AnyNumber>(0);
}

template <class... Fields, class Visit>
FUNCTION void each_number(Visit visit, Fields&... fields);

template <class E, int N, class Visit>
FUNCTION void each_number_in(E (&array)[N], Visit visit) {
  UNROLL for (int i = 0; i < N; ++i)
    each_number(visit, array[i]);
}

// Calls visit() on each number in a struct or, failing that, on each of its bytes.
template <class S, class Visit>
FUNCTION void each_number_in(S& s, Visit visit) {
  if constexpr (!__is_class(S) && !__is_union(S)) {
    visit(s);
  } else if constexpr (!__is_aggregate(S) || __is_union(S)) {
    each_number_in((char (&)[sizeof(S)])s, visit);
  } else if constexpr (constexpr int count = count_fields<S>(0); count == 1) {
    auto& [a] = s;
    each_number(visit, a);
  } else if constexpr (count == 2) {
    auto& [a, b] = s;
    each_number(visit, a, b);
  } else if constexpr (count == 3) {
    auto& [a, b, c] = s;
    each_number(visit, a, b, c);
  } else if constexpr (count == 4) {
    auto& [a, b, c, d] = s;
    each_number(visit, a, b, c, d);
  } else if constexpr (count == 5) {
    auto& [a, b, c, d, e] = s;
    each_number(visit, a, b, c, d, e);
  } else if constexpr (count == 6) {
    auto& [a, b, c, d, e, f] = s;
    each_number(visit, a, b, c, d, e, f);
  } else {
    each_number_in((char (&)[sizeof(S)])s, visit);
  }
}

template <class... Fields, class Visit>
FUNCTION void each_number(Visit visit, Fields&... fields) {
  (each_number_in(fields, visit), ...);
}

// COUNT states as a structure of arrays. Compilers do not vectorise a loop over whole structs.
template <class S, int COUNT>
struct alignas(64) Lanes {
  char bytes[sizeof(S)][COUNT];  // a field's array starts at the row of its offset

  FUNCTION S operator[](i64 lane) const {
    S state;
    each_number(
        [&](auto& number) __attribute__((always_inline)) {
          number = ((decltype(&number))bytes[(char*)&number - (char*)&state])[lane];
        },
        state);
    return state;
  }

  FUNCTION void fill(int count, S state) {
    for (int lane = 0; lane < count; ++lane) set(lane, state);
  }

  FUNCTION void set(i64 lane, S state) {
    each_number(
        [&](auto& number) __attribute__((always_inline)) {
          ((decltype(&number))bytes[(char*)&number - (char*)&state])[lane] = number;
        },
        state);
  }

  // Without a branch.
  FUNCTION void set_if(bool condition, i64 lane, S state) {
    each_number(
        [&](auto& number) __attribute__((always_inline)) {
          auto& place = ((decltype(&number))bytes[(char*)&number - (char*)&state])[lane];
          const auto old = place;
          place = condition ? number : old;
        },
        state);
  }
};

// Merges N evenly spaced terms into a lane. A SIMD loop calls this, since a struct that is declared
// in the loop itself would be kept in memory.
template <int N, class S, int COUNT, class TermOf>
FUNCTION void merge_into(Lanes<S, COUNT>& lanes, int lane, const TermOf& term_of, i64 first,
                         int spacing) {
  S terms[N];
  UNROLL for (int k = 0; k < N; ++k)
    terms[k] = term_of(first + k * spacing);
  lanes.set(lane, merge_any_batch<S, N>(lanes[lane], terms, 0));
}

// Merges a vector of LANES states from `more` into `totals` or, with `replaces`, copies them. R has
// merge().
template <class R, int LANES, class Totals, class More>
FUNCTION void merge_lanes(Totals& totals, int to, const More& more, int from, bool replaces) {
  const auto copy = [&](i64 j)
                        __attribute__((always_inline)) { totals.set(to + j, more[from + j]); };
  const auto merge = [&](i64 j) __attribute__((always_inline)) {
    totals.set(to + j, R::merge(totals[to + j], more[from + j]));
  };
  if (replaces) {
    SIMD for (int lane = 0; lane < LANES; ++lane)
      copy(lane);
  } else {
    SIMD for (int lane = 0; lane < LANES; ++lane)
      merge(lane);
  }
}

// A segmented all-reduce: gives each of `count` states the total of its run of `length`. place[j]
// is j % length. The states are followed by room for two vectors, of which the first gets the last
// run's total.
template <class R, int LANES, class States>
__attribute__((noinline)) void merge_runs(States& states, States& scratch, int count, int length,
                                          const int* place) {
  for (int left = length, half; left > 1; left = half) {
    half = (left + 1) / 2;
    const auto merge = [&](i64 j) __attribute__((always_inline)) {
      states.set_if(place[j] < left - half, j, R::merge(states[j], states[j + half]));
    };
    for (i64 j = 0; j < count; j += place[j] < left - half ? 0 : length - place[j]) {
      SIMD for (int lane = 0; lane < LANES; ++lane)
        merge(j + lane);
      j += LANES;
    }
  }
  for (int j = 0; j < count; j += length) scratch.set(j, states[j]);
  for (i64 j = 0; j < count; j += length) {
    const auto total = scratch[j];
    for (i64 at = j; at < (j + length < count ? j + length : count + LANES - 1); at += LANES) {
      SIMD for (int lane = 0; lane < LANES; ++lane)
        states.set(at + lane, total);
    }
  }
}

enum { STATE_BATCH = 8 };  // terms that a lane merges at once

// Reduces LANES lines of `count` terms, at least a vector of them, each into a lane of `totals`.
// terms_of(line) gives a function from an index to a state. Each line leaves a vector of partial
// states, and one tree merges those of all the lines, with no lane idle.
template <class R, class S, int LANES, class TermsOf>
FUNCTION void reduce_lines(Lanes<S, LANES>& totals, int count, TermsOf terms_of) {
  constexpr int BATCH = STATE_BATCH / 2;
  Lanes<S, 2 * LANES * LANES> tree;
  _Pragma("GCC unroll 1") for (int line = 0; line < LANES; ++line) {
    const auto term_of = terms_of(line);
    Lanes<S, LANES> own;
    i64 first = LANES;
    const auto start = [&](int lane)
                           __attribute__((always_inline)) { own.set(lane, term_of(lane)); };
    const auto add_batch = [&](int lane) __attribute__((always_inline)) {
      S terms[BATCH];
      UNROLL for (int k = 0; k < BATCH; ++k)
        terms[k] = term_of(first + k * LANES + lane);
      if constexpr (__is_class(S))
        own.set(lane, merge_any_batch<S, BATCH>(own[lane], terms, 0));
      else
        own.set(lane, R::merge(own[lane], R::merge(R::merge(terms[0], terms[1]),
                                                   R::merge(terms[2], terms[3]))));
    };
    // The last vector overlaps the one before it.
    const auto add = [&](int lane) __attribute__((always_inline)) {
      const i64 at = min(first, i64(count - LANES));
      own.set_if(lane >= int(first - at), lane, R::merge(own[lane], term_of(at + lane)));
    };
    SIMD for (int lane = 0; lane < LANES; ++lane)
      start(lane);
    for (; first + BATCH * LANES <= count; first += BATCH * LANES) {
      SIMD for (int lane = 0; lane < LANES; ++lane)
        add_batch(lane);
    }
    _Pragma("GCC unroll 1") for (; first < count; first += LANES) {
      SIMD for (int lane = 0; lane < LANES; ++lane)
        add(lane);
    }
    merge_lanes<R, LANES>(tree, line * LANES, own, 0, true);
  }
  // Each level follows the one below it, so state j's parent is at LANES^2 + j / 2.
  const auto merge_pair = [&](i64 j) __attribute__((always_inline)) {
    tree.set(LANES * LANES + j, R::merge(tree[2 * j], tree[2 * j + 1]));
  };
  _Pragma("GCC unroll 1") for (i64 j = 0; j < LANES * (LANES - 1); j += LANES) {
    SIMD for (int lane = 0; lane < LANES; ++lane)
      merge_pair(j + lane);
  }
  merge_lanes<R, LANES>(totals, 0, tree, 2 * LANES * (LANES - 1), true);
}

// Merges spans of terms in any order. Its lanes last from span to span, until their chains are
// long.
template <class S>
class StateReducer {
 public:
  // Takes term_of(j) for each j below `count`.
  template <class TermOf>
  FUNCTION void add(int count, TermOf term_of) {
    if (count < LANES) {
      S total = S::identity();
      _Pragma("GCC unroll 1") for (int j = 0; j < count; ++j) total = S::merge(total, term_of(j));
      return done_.add(total);
    }
    if (chain_ == 0) lanes_.fill(2 * LANES, S::identity());
    i64 first = 0;
    add_batches<STATE_BATCH>(first, count, term_of);
    // The last vector overlaps the one before it, so that no term is left for scalar code.
    for (; first < count; first += LANES, ++chain_) {
      const i64 start = min(first, i64(count - LANES));
      const int repeated = int(first - start);
      SIMD for (int lane = 0; lane < LANES; ++lane)
        merge_unless(lane < repeated, lane, term_of, start + lane);
    }
    if (chain_ >= CHAIN) flush();
  }

  FUNCTION S merged() {
    if (chain_ > 0) flush();
    return done_.merged();
  }

 private:
  static constexpr int LANES = 16, CHAIN = 64;

  template <int N, class TermOf>
  FUNCTION void add_batches(i64& first, int count, const TermOf& term_of) {
    for (; first + N * LANES <= count; first += N * LANES, ++chain_) {
      SIMD for (int lane = 0; lane < LANES; ++lane)
        merge_into<N>(lanes_, lane, term_of, first + lane, LANES);
    }
  }

  template <class TermOf>
  FUNCTION void merge_unless(bool skips, int lane, const TermOf& term_of, i64 j) {
    const S total = lanes_[lane];
    lanes_.set(lane, S::merge(total, term_of(j)));
    lanes_.set_if(skips, lane, total);
  }

  // A tree, in which each level merges a whole vector, though it needs less.
  __attribute__((noinline)) void flush() {
    const auto partner = [this](i64 lane) __attribute__((always_inline)) { return lanes_[lane]; };
    _Pragma("GCC unroll 1") for (int half = LANES / 2; half > 0; half /= 2) {
      SIMD for (int lane = 0; lane < LANES; ++lane)
        merge_into<1>(lanes_, lane, partner, lane + half, 0);
    }
    done_.add(lanes_[0]);
    chain_ = 0;
  }

  Lanes<S, 2 * LANES> lanes_;
  Cascade<S, S> done_;
  int chain_ = 0;
};

// An exclusive scan of the first `count` states, from `start`, by Blelloch's method. The totals of
// pairs follow them in the array, level after level. Returns the total, without `start`.
template <class S, int ROOM>
FUNCTION S scan_states(Lanes<S, ROOM>& states, int count, S start) {
  constexpr int SERIAL = 24;
  int counts[32], levels = 0;
  i64 at = 0;
  for (; count > SERIAL; count = (count + 1) / 2) {
    if (count % 2) states.set(at + count, S::identity());
    const i64 pairs = counts[levels++] = (count + 1) / 2, above = at + 2 * pairs;
    const auto up = [&](i64 j) __attribute__((always_inline)) {
      states.set(above + j, S::merge(states[at + 2 * j], states[at + 2 * j + 1]));
    };
    SIMD for (i64 j = 0; j < pairs; ++j)
      up(j);
    at = above;
  }
  S total = S::identity();
  for (int j = 0; j < count; ++j) {
    const S term = states[at + j];
    states.set(at + j, S::merge(start, total));
    total = S::merge(total, term);
  }
  while (levels > 0) {
    const i64 pairs = counts[--levels], above = at;
    at -= 2 * pairs;
    const auto down = [&](i64 j) __attribute__((always_inline)) {
      const S before = states[above + j], first = states[at + 2 * j];
      states.set(at + 2 * j, before);
      states.set(at + 2 * j + 1, S::merge(before, first));
    };
    SIMD for (i64 j = 0; j < pairs; ++j)
      down(j);
  }
  return total;
}
