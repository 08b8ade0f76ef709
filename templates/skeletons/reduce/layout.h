enum {
  REDUCE_THREADS = 256,
  REDUCE_VECTORS = 4,  // that a thread loads before it uses the first
  REDUCE_SINGLES = 8,  // the same, for single elements
  REDUCE_SPAN = 1024,  // elements that the CPU converts at a time
};

// A plan may fold some of the reduced axes into `kept`, as its slowest. Then, or if it splits
// `reduced`, a kernel leaves `parts` partial values of each result for the merge kernel.
template <int ARRAYS>
struct ReduceLayout {
  i64 first_block;
  i64 results, terms, parts;
  i32 group_shift;  // the logarithm of the threads for each result, or run of results
  i32 groups;       // in each block; on the CPU, results for each task
  i64 split_terms;  // elements of `reduced` in each split
  i64 leftover;     // the elements of `kept` that have one term after the end of `reduced`
  Extent splits;
  Walk<ARRAYS> kept;
  Walk<ARRAYS> reduced;
};
