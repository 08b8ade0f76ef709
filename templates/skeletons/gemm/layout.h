// A batch of matrix products, as every kernel sees it. Array 0 is the operand a, of rows x K, and
// array 1 is b, of K x columns. The later arrays are the epilogue's inputs and results, of rows x
// columns.

// Which axis of a matrix has the smallest stride, and how wide a vector access along it can be.
struct MajorOrder {
  i32 mn_major;  // MN-major, not K-major; for the epilogue's arrays, column-major
  // In elements, and at most 16 bytes. A vector that starts at a multiple of this is aligned, and
  // lies wholly inside the array or wholly in its padding. An input of the epilogue may instead be
  // broadcast along it.
  i32 vector;
};

// An element of the epilogue's arrays is at locate(batches) + locate(rows) + column * column_step.
// Offsets along a's rows and along K come from the loader (matrices.j2 or windows.j2), which reads
// `operands`: a Matrices or a Windows.
template <int ARRAYS, class Operands>
struct Product {
  Walk<ARRAYS> batches, rows;
  i64 columns, size_k;
  Offsets<ARRAYS> column_step;
  MajorOrder a, b, epilogue;
  Operands operands;
};

// Operands that are plain strided matrices.
struct Matrices {
  i64 a_step, b_step;  // along K
};

enum { WINDOW_AXES = 4 };

struct WindowAxis {
  Extent windows, taps;
  i64 size, stride, dilation, before;
  i64 x_step, weight_step;
};

// A convolution as an implicit GEMM: a batch is a group, a row is a window of x, a column is a
// filter, and K runs over taps and channels.
struct Windows {
  i32 rank;              // the axes past it have one window of one tap
  i32 channels_fastest;  // along K; otherwise they are slowest
  Extent channels;       // of a group
  i64 x_channel_step, weight_channel_step, image_step;
  WindowAxis axes[WINDOW_AXES];  // the last space axis first
};
