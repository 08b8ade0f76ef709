// The workspace of bonded is rows of i64, with a column for each sum: a flag for faults, the
// energies, and then each force. Sums are of integers, which add up to the same bits in any order.

enum { CLEAR_PASS, SIZES_PASS, TERMS_PASS, RESULTS_PASS, WHOLE_PASS };

enum {
  BONDED_THREADS = 512,
  TERM_KINDS = 4,
  ENERGY_COPIES = 16,  // so that few threads wait for one address
  FIRST_ENERGY = 1,
  FIRST_FORCE = FIRST_ENERGY + TERM_KINDS * ENERGY_COPIES,
  MOST_WHOLE_BLOCKS = FIRST_FORCE,  // WHOLE_PASS has no energies, so these columns flag faults
  F64_ROWS = 4,
  F32_ROWS = 16,  // or twice as many, beyond this many terms:
  MOST_TERMS_IN_F32_ROWS = 1 << 24,
};
