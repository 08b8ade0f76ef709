enum {
  MAP_THREADS = 256,
  MAP_VECTORS = 2,  // vectors that a thread loads before it uses the first
  MAP_SINGLES = 4,  // the same, for single elements
  MAP_TILE = 64,    // the side of a GPU's tile
  MAP_SPAN = 1024,  // elements that the CPU converts at a time
};

// The vectors for each thread of the `ragged` kernel. A StridedAccess takes many registers, so a
// second pays only with one input, of 4 bytes or more.
template <int ARRAYS, int VECTOR>
struct RaggedVectors {
  enum { COUNT = ARRAYS <= 2 && VECTOR <= 4 ? 2 : 1 };
};

struct MapDense {
  i64 first_block;
  i64 count;
};

template <int ARRAYS>
struct MapStrided {
  i64 first_block;
  Walk<ARRAYS> walk;
};

// For the tiled transpose. A plane's columns run along the results' fastest axis, and its lines
// along the transposed inputs'. `outer` has the remaining axes.
template <int ARRAYS>
struct MapTiled {
  i64 first_block;
  i64 columns, lines;
  Offsets<ARRAYS> column_step, line_step;
  Extent across, down;  // tiles in each direction
  u32 transposed;       // the inputs that are contiguous from line to line
  Walk<ARRAYS> outer;
};

// A CPU task does `task_columns` of each of `task_lines` lines.
template <int ARRAYS>
struct MapLines {
  i64 first_block;
  i64 columns, task_columns, task_lines;
  Extent across;
  Offsets<ARRAYS> column_step;
  Walk<ARRAYS> lines;
};
