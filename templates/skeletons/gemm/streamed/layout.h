// What the streamed kernels are told. A small call's time goes on its instructions, so the plan
// does all that it can, and offsets within a matrix have 32 bits.
//
// Side 0 has the tile's M lines and side 1 its N. They are a's rows and b's columns, unless the
// plan has swapped them so that side 1 runs along the results' fastest axis.

enum { STREAMED_AXES = 3, MERGE_THREADS = 128 };

struct StreamedSide {
  u64 address;  // of the operand, or of a copy of it
  i64 batch_steps[2];
  i32 lines, line_step, k_step;
  kw::MajorOrder order;
};

// Splits an index into coordinates, and gives an offset in x and a place. A place has a bit field
// for each space axis, whose top bit is set unless the coordinate is negative. So one addition
// moves along all axes, and one test finds the padding.
struct WindowWalk {
  Extent extents[STREAMED_AXES];
  i32 offsets[STREAMED_AXES + 1];
  u32 places[STREAMED_AXES + 1];
};

// In a convolution, side 0 has these in place of its steps.
struct StreamedWindows {
  WindowWalk rows, taps;  // of the space axes and the image; of the channel and the space axes
  i32 first_offset;
  u32 first_place, sizes, top_bits;
};

// The epilogue's arrays, as lines that run along the results' fastest axis.
template <int ARRAYS>
struct ResultLines {
  i32 lines, places;
  i32 piece;    // how many neighbouring places are one aligned access
  u32 varying;  // a bit for each input that is given, and differs from line to line
  i32 splits;   // of K. If there are several, each leaves its sums in the workspace
  i32 pitch;    // of the workspace's lines
  i64 split_step;
  i32 is_column_major;
  Extent inner_batches;  // there are two axes of batches
  i32 line_steps[ARRAYS], place_steps[ARRAYS];
  Offsets<ARRAYS> batch_steps[2];
};

template <int ARRAYS, class Operands>
struct StreamedProduct {
  i64 first_block;
  // A block's number, from its fastest part on. Blocks go through a batch's tiles in strips a few
  // tiles high, which then share the cache. The last strip may pass the end of M.
  Extent height, across, strips, splits;
  i32 size_k, split_k;  // the second is the part of each split but the last
  i32 stages;
  i32 along_n;  // the results' lines run along side 1
  StreamedSide sides[2];
  ResultLines<ARRAYS> results;
  StreamedWindows windows;
  Product<ARRAYS, Operands> product;  // for the fallback
};

template <int ARRAYS, class Operands>
struct MergedProduct {
  i64 first_block;
  Extent runs, lines;  // a thread's number, from its fastest part on; then comes the batch
  i32 threads;
  ResultLines<ARRAYS> results;
  Product<ARRAYS, Operands> product;
};
