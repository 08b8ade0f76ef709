// A stack of matrix products, as every kernel sees it. Array 0 is the factor a, of rows x depth,
// and array 1 is b, of depth x columns. The later arrays are the epilogue's, of rows x columns.

// The direction in which an array's elements are nearest in memory.
struct MajorOrder {
  i32 mn_major;  // a factor's is not the depth; the epilogue's is not a row, but down a column
  // So many of them, from any multiple of it, are one aligned access of at most 16 bytes, and all
  // lie inside the array or all outside. In the epilogue, an input may instead repeat one element.
  i32 vector;
};

// An array's element is at locate(batches) + locate(rows) + column * column_step, but for a, and
// for b's depth, which the loader finds from `operands`.
template <int ARRAYS, class Operands>
struct Product {
  Walk<ARRAYS> batches, rows;
  i64 columns, size_k;
  Offsets<ARRAYS> column_step;
  MajorOrder a, b, epilogue;
  Operands operands;
};

// Factors that lie in memory as matrices.
struct Matrices {
  i64 a_step, b_step;  // along the depth
};

enum { WINDOW_AXES = 4 };

struct WindowAxis {
  Extent windows, taps;
  i64 size, stride, dilation, before;
  i64 x_step, weight_step;
};

// A convolution: a batch is a group, a row is a window of x, a column is a filter, and the depth
// runs over taps and channels.
struct Windows {
  i32 rank;              // the axes past it have one window of one tap
  i32 channels_fastest;  // along the depth; otherwise they are slowest
  Extent channels;       // of a group
  i64 x_channel_step, weight_channel_step, image_step;
  WindowAxis axes[WINDOW_AXES];  // the last space axis first
};
