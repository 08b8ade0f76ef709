// The pairs within a cutoff. A thread takes one slot, and reads its partners from the Verlet list.
// If they did not fit there, or the caller keeps no list, it searches the cells instead.

struct alignas(16) kw_ListVector {
  i32 of[kw::LIST_VECTOR];
};

FUNCTION GLOBAL kw_ListVector* kw_list_vectors(LOCAL const Job& job, int slot) {
  return (GLOBAL kw_ListVector*)(job.list + job.layout->parts.entries) + slot;
}

struct Lister {
  kw_ListVector entries;  // the latest entries, since storing each alone would cost a sector
  GLOBAL kw_ListVector* to;
  int length;

  FUNCTION void meet(LOCAL const Job& job, int other) {
    UNROLL for (int u = 1; u < kw::LIST_VECTOR; ++u)
      entries.of[u - 1] = entries.of[u];
    entries.of[kw::LIST_VECTOR - 1] = other;
    if (u32(++length) % kw::LIST_VECTOR != 0 || length > job.layout->capacity) return;
    *to = entries;
    to += job.layout->atoms;
  }
};

// A block has a thread for each of its slots.
FUNCTION int turns_of(LOCAL const Job& job) { return LINE_THREADS > 1 ? 1 : job.layout->slots; }
FUNCTION int slot_of(LOCAL const Job& job, int turn) {
  return job.block * job.layout->slots + turn + job.thread_index;
}

FUNCTION void list_neighbours(LOCAL const Job& job) {
  if (!is_building(job)) return;
  for (int turn = 0; turn < turns_of(job) && slot_of(job, turn) < job.layout->atoms; ++turn) {
    const int slot = slot_of(job, turn);
    Lister lister = {{}, kw_list_vectors(job, slot), 0};
    search(job, slot, lister);
    NO_UNROLL while (lister.length % kw::LIST_VECTOR != 0)
      lister.meet(job, slot);  // an atom is its own padding
    job.list[job.layout->parts.lengths + slot] = lister.length;
    if (lister.length > job.layout->capacity) atomic_add(&header_of(job)->overflows, 1);
  }
}

template <class P>
struct Summer {
  Atom own;
  Sums sums;

  FUNCTION void add(LOCAL const Job& job, Atom partner, bool counts) {
    const Grid grid = grid_of(job);
    const Separation d = separation(grid, own, partner);
    counts &= d.squared <= grid.cutoff_squared;
    sums = pick(counts, add_to_first<P, false>(job, sums, own, partner, d), sums);
  }

  FUNCTION void meet(LOCAL const Job& job, int other) { add(job, load_atom<P>(job, other), true); }
};

template <class P>
FUNCTION Sums sum_slot(LOCAL const Job& job, int slot) {
  PARAMETER Layout& layout = *job.layout;
  Summer<P> summer = {load_atom<P>(job, slot), {}};
  const int length = layout.is_kept ? job.list[layout.parts.lengths + slot] : 1;
  if (length > layout.capacity) {
    search(job, slot, summer);
    return summer.sums;
  }
  GLOBAL const kw_ListVector* from = kw_list_vectors(job, slot);
  kw_ListVector next = {};
  if (length > 0) next = *from;
  NO_UNROLL for (int left = length; left > 0; left -= kw::LIST_VECTOR) {
    const kw_ListVector entries = next;
    from += layout.atoms;
    if (left > kw::LIST_VECTOR) next = *from;
    Atom partners[kw::LIST_VECTOR];
    UNROLL for (int u = 0; u < kw::LIST_VECTOR; ++u)
      partners[u] = load_atom<P>(job, entries.of[u]);
    UNROLL for (int u = 0; u < kw::LIST_VECTOR; ++u)
      summer.add(job, partners[u], entries.of[u] != slot);
  }
  return summer.sums;
}

template <class P>
FUNCTION void sum_neighbours(LOCAL const Job& job) {
  const bool is_bad = header_of(job)->bad;
  if (job.block == 0 && job.thread_index == 0 && !is_bad) header_of(job)->stale = 0;
  for (int turn = 0; turn < turns_of(job) && slot_of(job, turn) < job.layout->atoms; ++turn) {
    const int slot = slot_of(job, turn);
    Sums sums = {};
    if (!is_bad) sums = sum_slot<P>(job, slot);
    const int i = is_bad ? slot : int(sites_of(job)[slot].atom);
    if (!P::finish(job, i, spoiled_if(is_bad, sums)) && !is_bad)
      *kw_retry_at(job, atomic_add(&header_of(job)->retries, 1)) = slot;
  }
}
