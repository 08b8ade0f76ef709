enum {
  ROPE_THREADS = 256,
  ROPE_ROWS = 4,    // that a thread turns with one load of the tables
  ROPE_SPAN = 256,  // pairs that the CPU converts at a time
};

enum { X, COS, SIN, Y };  // the arrays of an Offsets<4>

struct RopeLayout {
  i64 first_block;
  Offsets<4> partner;  // from the first of a pair to the second
  // Rows that have the same angles, such as the heads of a token. A GPU takes them in bundles.
  i64 rows;
  Offsets<4> row_step;
  Extent bundle_runs;
  i64 task_pairs;  // on the CPU
  Walk<4> runs;    // of pairs, in one row of each bundle
};
