// What the plan of pairs.j2 tells its kernels.

enum {
  MOST_PAIR_ARRAYS = 24,
  GPU_SWEEP_THREADS = 512,
  SMALL_SWEEP_THREADS = 128,  // for the iOS simulator, whose warps have one lane: it has only 16 KB
  GPU_LINE_THREADS = 128,     // of the kernels that sort atoms, and add up energies
  MOST_NEAR_THREADS = 512,
  HELD = 2,           // atoms of one thread of a sweep
  MOST_OWN_BITS = 6,  // a block of a sweep has up to 2^6 atoms
  CPU_OWN = 32,
  CPU_SLOTS = 64,  // of a task that works on neighbours
  RING = 32,
  GANG = 128,  // atoms that RING lanes hold in registers: see mutual.h
  GATHER_THREADS = 256,
  MASKS_AT = 32,
  MOST_TOTALS = 1024,  // partial sums of the energy
  MOST_SORT_BLOCKS = 2048,
  SITES_AT_ONCE = 4,
  LIST_VECTOR = 4,  // neighbours that are read and written at once
};

// The launches that bring the cells up to date, in order. pairs/sorting.h has each.
enum {
  SORT_WATCH,
  SORT_CLEAR,
  SORT_COUNT,
  SORT_SUBTOTAL,
  SORT_SCAN,
  SORT_PLACE,
  SORT_ORDER,
  SORT_STEPS
};

// The start of a neighbour list. The first two words are public.
struct ListHeader {
  i32 builds;
  i32 overflows;  // atoms whose neighbours did not fit
  i32 stale, bad;
  u64 signature;  // of the call that built it
  u64 alarm;
  i32 retries;  // atoms whose results are not finite
};

// Where each part of a list starts, in words. A slot is an atom's place in the order of the cells.
struct ListParts {
  i64 starts;     // each bucket's first slot, and the end of the last
  i64 subtotals;  // of the buckets that each block scans
  i64 arrivals;   // by atom: its bucket, and how many atoms came there before it
  i64 unsorted;   // by slot: an atom of the slot's bucket
  i64 sites;      // by slot: the atom, and where it was at the last build
  i64 heads;      // by atom: the first link of its exclusions, or -1
  i64 links;      // two for each exclusion: the other atom, and the next link
  i64 lengths;    // by slot: how many neighbours it has
  i64 entries;    // their slots: [capacity / LIST_VECTOR][slot][LIST_VECTOR] on a GPU, and
                  // [slot][capacity] on the CPU
};

// Cells are stored in buckets: one each, with x the fastest axis, or else by a hash. Open space
// has a box of 0, and 0 cells along each axis.
template <class A>
struct CellGrid {
  A box[3], inverse_box[3];
  A half_box[3];  // infinite in open space
  A edge[3], inverse_edge[3];
  A reach[3];  // the cutoff and the skin, with room for rounding
  A reach_squared, cutoff_squared, drift_squared;
  i32 cells[3];
  i32 buckets, hashed;
};

template <class A>
struct PairLayout {
  i64 first_block;
  i32 atoms, exclusions;
  i32 step;  // which pass, or which step of a sort
  i32 blocks;
  i32 group_bits;  // a block of a sweep has HELD << group_bits atoms
  i32 gangs, first_distance, distances;
  i32 slots;  // of a block that works on neighbours
  i32 with_energy;
  i32 capacity;  // of the list, for each atom
  i32 is_kept;   // the list is the caller's
  i32 terms;     // the energies that `total` adds
  i64 terms_at, totals_at;
  i64 records_at;  // in the workspace, which starts with each atom's energy
  i64 partials_at;
  u64 signature;
  ListParts parts;
  CellGrid<A> grid;
  i64 strides[MOST_PAIR_ARRAYS][2];
};
