// A grid may have any size. It is launched as one or more boxes, each flattened to a 1-D grid of
// fewer than 2^31 blocks, with x the fastest axis.
struct KernelGrid {
  i64 size[3], corner[3];
  Extent box_x, box_y;
};

// A block is flattened too. For an index i below 1024, i / size is i * reciprocal >> 20.
struct KernelBlock {
  i32 size[3];
  u32 reciprocal[2];
};

// One term of an array's signature. A term for a run of axes, such as `...`, is indexed as one axis
// in C's order. If those axes do not coalesce, `stride` is the fastest one's, and each of the
// `folds` entries of KernelLayout::folds from `first_fold` on leads to a slower one. In an array
// that is not given, `first_fold` is -1.
struct KernelTerm {
  i64 size, stride;
  i32 first_fold, folds;
};

// The magic multiplier and shift for fast division of any index by an axis's size, and what the
// offset gains each time that axis wraps round, beyond the axis's own stride.
struct KernelFold {
  u64 magic;
  i64 jump;
  i32 shift;
  u32 narrow_magic;  // for an index below 2^31
};

enum { NARROW_FOLDS = 2 };  // the most that a term has in a plain kernel

// TERMS counts the terms of all the arrays, RUNS those that are runs of axes, and SIZES the named
// sizes and the offsets of shared arrays. Each list has a spare entry, so that none is empty.
template <int TERMS, int RUNS, int SIZES, class Extra>
struct KernelLayout {
  enum { FOLDS = RUNS < 4 ? RUNS * MAX_AXES : 4 * MAX_AXES };  // arguments have 4 KB in all
  KernelGrid grid;
  KernelBlock block;
  i32 pass;
  i64 sizes[SIZES + 1];
  KernelTerm terms[TERMS + 1];
  KernelFold folds[FOLDS + 1];
  Extra extra;  // for a skeleton that builds on kernel.j2
};
