// A field has planes, rows and columns. One with two axes has a single row, and one with one axis a
// single plane too. A profile has the size 1 along the axes that it lacks.
enum { PLANE_AXIS, ROW_AXIS, COLUMN_AXIS };

struct StencilAxis {
  i64 size, stride;
  i64 period;  // the size if the axis is periodic, and otherwise 0
};

struct StencilField {
  StencilAxis axes[3];
};

// Where a call's arrays lie along one axis of a grid that is split among ranks.
struct StencilPart {
  i64 origin;      // the index of their first cell
  i64 elsewhere;   // how many more cells the whole grid has
  i64 period;      // of the whole grid, or 0
  i64 begin, end;  // their cells that count towards a total
};

// Which of the three axes the CPU's loops take as their planes, rows and columns: two bits for
// each.
struct AxisOrder {
  enum { UNCHANGED = PLANE_AXIS | ROW_AXIS << 2 | COLUMN_AXIS << 4 };
  i32 bits;
};

// 2.5-D blocking: a block takes one tile of rows and columns through a slab of `block_planes`
// planes.
template <int ARRAYS>
struct StencilLayout {
  i64 first_block;
  i64 size[3];  // the largest of the results', or if they are all totals, of the fields'
  i64 block_planes;
  Extent tiles_across, tiles_down;
  Extent across;  // a tile's threads, or on the CPU its cells
  i32 down;
  AxisOrder order;      // on the CPU, where `size` is in this order
  Extent pitch, sides;  // vectors in a tile's row with its halo, and in that halo alone
  StencilField fields[ARRAYS];
  StencilPart parts[3];
};

// Room for one partial total. The workspace has a row of these for each block.
struct alignas(16) StencilPartial {
  u32 word[4];
};

// One level of the tree over the partial totals. Each block merges FAN_IN of the `count` rows from
// `first` on, into a row after them all, or if it is the only block, into the results.
struct StencilMerge {
  enum { THREADS = 256, FAN_IN = 16 * THREADS };
  i64 first_block;
  i64 first, count;
};

// The memory that `copy` moves: a box of elements of `bytes` each.
struct StencilBox {
  enum { COPY_THREADS = 256 };
  i64 bytes;
  i64 size[3], to_stride[3], from_stride[3];
};
