// How a block of the all-pairs sweep stages tiles of partners, and applies exclusions. It reads
// every exclusion once, and keeps those of its own atoms. From these it builds a mask for each atom
// of a tile, with a bit for each of the block's own atoms.

enum {
  kw_shrink = int(SWEEP_THREADS) == int(SMALL_SWEEP_THREADS) ? 4 : 1,
  TILE = (sizeof(Atom) <= 8 * sizeof(acc)    ? 512
          : sizeof(Atom) <= 16 * sizeof(acc) ? 256
                                             : 128) /
      kw_shrink,
  MOST_KEPT = 1536 / kw_shrink,
  EXCLUSIONS_AT_ONCE = SWEEP_THREADS > 1 ? 8 : 1,
};

struct Excluded {
  u32 kept[EXCLUDES ? MOST_KEPT : 1];  // partner << MOST_OWN_BITS | own atom
  u32 masks[EXCLUDES ? TILE : 1][2];
  i32 count;   // which may be more than was kept
  i32 marked;  // the last tile with any bit set
  i32 bad;
};

FUNCTION bool is_excluded(SHARED const Excluded& excluded, int own, int j) {
  return EXCLUDES && (excluded.masks[EXCLUDES ? j : 0][own / 32] >> own % 32 & 1);
}

FUNCTION void keep_exclusion(SHARED Excluded& excluded, kw_Range own, int atom, int partner) {
  if (u32(atom - own.first) >= u32(own.end - own.first)) return;
  const int place = atomic_add(&excluded.count, 1);
  if (place < MOST_KEPT)
    excluded.kept[place] = u32(partner) << MOST_OWN_BITS | u32(atom - own.first);
}

// The results are visible after the next barrier.
FUNCTION void collect_exclusions(LOCAL const Job& job, SHARED Excluded& excluded, kw_Range own) {
  if (job.thread_index == 0) excluded.count = 0, excluded.marked = -1, excluded.bad = 0;
  barrier();
  const int count = EXCLUDES ? job.layout->exclusions : 0;
  NO_UNROLL for (int first = job.thread_index; first < count;
                 first += EXCLUSIONS_AT_ONCE * SWEEP_THREADS) {
    int a[EXCLUSIONS_AT_ONCE], b[EXCLUSIONS_AT_ONCE];
    UNROLL for (int u = 0; u < EXCLUSIONS_AT_ONCE; ++u) {
      const int e = min(first + u * SWEEP_THREADS, count - 1);
      a[u] = excluded_atom(job, e, 0), b[u] = excluded_atom(job, e, 1);
    }
    UNROLL for (int u = 0; u < EXCLUSIONS_AT_ONCE; ++u) {
      if (max(u32(a[u]), u32(b[u])) >= u32(job.layout->atoms)) {
        excluded.bad = 1;
        report_exclusion(job, min(first + u * SWEEP_THREADS, count - 1));
      } else if (first + u * SWEEP_THREADS < count) {
        keep_exclusion(excluded, own, a[u], b[u]);
        keep_exclusion(excluded, own, b[u], a[u]);
      }
    }
  }
}

FUNCTION void mark_exclusion(SHARED Excluded& excluded, int tile, u32 own, u32 partner) {
  if (own >= 1u << MOST_OWN_BITS || partner - u32(tile) >= u32(TILE)) return;
  atomic_or(&excluded.masks[partner - u32(tile)][own / 32], 1u << own % 32);
  excluded.marked = tile;
}

// Sets the masks of the tile that starts at atom `tile`. They have been cleared.
FUNCTION void mark_exclusions(LOCAL const Job& job, SHARED Excluded& excluded, int first_own,
                              int tile) {
  if (!EXCLUDES || excluded.count == 0) return;
  if (excluded.count <= MOST_KEPT) {
    NO_UNROLL for (int e = job.thread_index; e < excluded.count; e += SWEEP_THREADS)
      mark_exclusion(excluded, tile, excluded.kept[e] % (1u << MOST_OWN_BITS),
                     excluded.kept[e] >> MOST_OWN_BITS);
  } else {
    NO_UNROLL for (int e = job.thread_index; e < job.layout->exclusions; e += SWEEP_THREADS) {
      const u32 a = excluded_atom(job, e, 0), b = excluded_atom(job, e, 1);
      mark_exclusion(excluded, tile, a - u32(first_own), b);
      mark_exclusion(excluded, tile, b - u32(first_own), a);
    }
  }
  barrier();
}

// Brings the atoms from `first` on into `tile`, with their masks. Says whether any is one of the
// block's own or is excluded from one.
template <class P>
FUNCTION bool stage_tile(LOCAL const Job& job, SHARED Atom* tile, SHARED Excluded& excluded,
                         kw_Range own, int first, int count) {
  barrier();  // the last tile has been read
  NO_UNROLL for (int j = job.thread_index; j < count; j += SWEEP_THREADS) {
    const Atom atom = P::load(job, first + j);
    tile[j] = atom;
    if (EXCLUDES) excluded.masks[j][0] = excluded.masks[j][1] = 0;
    if (is_placed(atom)) continue;
    excluded.bad = 1;
    report_position(job, first + j);
  }
  barrier();
  mark_exclusions(job, excluded, own.first, first);
  return excluded.marked == first || (own.first < first + count && first < own.end);
}
