// The N-dimensional index space that several strided arrays share, flattened to one index. The plan
// fills these structs in on the host, and kernels read them.

enum { MAX_AXES = 16 };

// A size, with the magic multiplier and shift for fast division of an index below 2^31 by it.
struct Extent {
  i64 size;
  u32 magic;
  u32 shift;
};

// One number for each array of a loop, in elements.
template <int ARRAYS>
struct Offsets {
  i64 of[ARRAYS];
};

template <int ARRAYS>
struct Walk {
  i64 count;
  i32 rank;    // at least 1; axis 0 is the fastest
  i32 narrow;  // every index and offset fits in 31 bits
  Extent extents[MAX_AXES];
  Offsets<ARRAYS> strides[MAX_AXES];
};
