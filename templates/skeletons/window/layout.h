enum {
  POOL_AXES = 4,
  POOL_THREADS = 128,
  POOL_SPAN = 512,       // results that the CPU makes at a time
  POOL_MOST_TAPS = 256,  // that a GPU's thread merges one after another; a power of two
};

enum { SOURCE, TARGET };  // the arrays of an Offsets<2>

struct PoolAxis {
  Extent places;  // of the result
  Extent dilation;
  i64 size, taps, stride, before, after;
  i64 tap_step;  // in the input
  Offsets<2> step;
};

// A plane is one channel of one sample, a place is one position of the window, and a tap is one
// element under it. A bundle is adjacent planes: a GPU's thread works on all of them at one place,
// so that they share the arithmetic of clipping the window.
struct PoolLayout {
  i64 first_block;
  i64 count;       // of the threads that have work, or of the CPU's spans
  i64 task_spans;  // on the CPU
  i64 planes;      // in a sample; or in all, where samples and channels make one axis
  i64 samples;
  Extent bundles;
  i32 bundle_planes;
  i32 apart[8];      // each plane's offset in a bundle; spare entries repeat the last
  i32 repeats;       // the samples, or unless `across` the bundles, that a thread takes in turn
  Extent row_spans;  // on the CPU
  i32 across;        // bundles come before places, since channels are the fastest axis
  i32 group_shift;   // for a large window, log2 of the lanes that share it
  i32 rank;
  i32 span_places;  // on the CPU
  Offsets<2> plane_step, sample_step;
  PoolAxis axes[POOL_AXES];  // the last space axis first
};
