enum {
  ROWS_THREADS = 512,
  ROWS_BLOCK = 128,        // threads in a block whose groups are a warp or less
  ROWS_VECTORS = 4,        // of a row that a thread has in registers at a time
  ROWS_SINGLES = 8,        // the same, for single elements
  ROWS_CPU_BYTES = 32768,  // of a row that a CPU task converts once for all passes
};

template <int ARRAYS>
struct RowsLayout {
  i64 first_block;
  i64 width;
  Offsets<ARRAYS> step;  // from column to column
  i32 group_size;        // threads for each row
  i32 group_shift;       // its log2, rounded up: above a warp, the group is the whole block
  i32 block_rows;        // rows for each block or task
  i32 staged;            // a thread has a row, and stores go through shared memory
  // A row that is split over blocks takes a launch for each pass, and one for the results.
  i32 pass;
  i32 common_splits, rare_splits;  // of the passes that every row makes, and of the others
  i64 split_pieces;                // vectors or single elements
  i64 blocks;
  Extent splits;  // of this launch
  Walk<ARRAYS> rows;
};
