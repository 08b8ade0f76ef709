// The workspace of bonded: accumulators for a fault, for the energies, and then for each force.

// Integers add up to the same bits in any order.
struct FixedSum {
  i64 coarse, fine;
};

enum { CLEAR_PASS, TERMS_PASS, RESULTS_PASS, WHOLE_PASS };

enum {
  BONDED_THREADS = 512,
  TERM_KINDS = 4,
  ENERGY_COPIES = 16,  // so that few threads wait for one address
  FIRST_ENERGY = 1,
  FIRST_FORCE = FIRST_ENERGY + TERM_KINDS * ENERGY_COPIES,
  MOST_WHOLE_BLOCKS = FIRST_FORCE,  // with no energies to keep, each has a flag in their place
};
