// A field has planes, rows and columns. One with two axes has a single row, and one with one axis a
// single plane too.
enum { PLANE_AXIS, ROW_AXIS, COLUMN_AXIS };

struct StencilAxis {
  i64 size, stride;
  i64 period;  // the size if the axis is periodic, and otherwise 0
};

struct StencilField {
  StencilAxis axes[3];
};

// 2.5-D blocking: a block takes one tile of rows and columns through a slab of `block_planes`
// planes.
template <int ARRAYS>
struct StencilLayout {
  i64 first_block;
  i64 size[3];  // the largest of the results'
  i64 block_planes;
  Extent tiles_across, tiles_down;
  Extent across;  // a tile's threads, or on the CPU its cells
  i32 down;
  Extent pitch, sides;  // vectors in a tile's row with its halo, and in that halo alone
  StencilField fields[ARRAYS];
};

// The memory that `copy` moves: a box of elements of `bytes` each.
struct StencilBox {
  enum { COPY_THREADS = 256 };
  i64 bytes;
  i64 size[3], to_stride[3], from_stride[3];
};
