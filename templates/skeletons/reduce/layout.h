enum {
  REDUCE_THREADS = 256,
  REDUCE_BATCH = 4,    // runs that a thread loads before it uses the first
  REDUCE_SPAN = 1024,  // elements that the CPU converts at a time
};

template <int ARRAYS>
struct ReduceLayout {
  i64 first_block;
  i32 team;         // threads for each result, or run of results
  i32 teams;        // in each block; on the CPU, results for each task
  i64 split_terms;  // elements of `reduced` in each split
  Extent splits;
  Walk<ARRAYS> kept;     // over the results
  Walk<ARRAYS> reduced;  // over one result's terms
};
