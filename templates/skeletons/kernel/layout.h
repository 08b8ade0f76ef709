// A grid may have any size. It is launched as lines of blocks, with x the fastest axis.
struct KernelGrid {
  Extent x, y;
  i64 z;
};

// One term of an array's signature. A run of axes, such as `...`, counts as one axis in C's order.
// Where a single stride cannot step through it, its faster axes are `folds` entries from
// `first_fold` on, the fastest first, and `stride` is its slowest axis's.
struct KernelTerm {
  i64 size, stride;
  i32 first_fold, folds;
};

struct KernelFold {
  Extent extent;
  i64 stride;
};

// The counts are of all the arrays' terms, of those that are runs, and of the named sizes. Each
// list has a spare entry, so that none is empty.
template <int TERMS, int RUNS, int SIZES>
struct KernelLayout {
  enum { FOLDS = RUNS < 4 ? RUNS * MAX_AXES : 4 * MAX_AXES };  // arguments have 4 KB in all
  i64 first_block;
  KernelGrid grid;
  i32 block[3];
  i32 pass;
  i64 sizes[SIZES + 1];
  KernelTerm terms[TERMS + 1];
  KernelFold folds[FOLDS + 1];
};
