enum {
  MAP_THREADS = 256,
  MAP_SINGLES = 4,   // single elements that a thread loads before it uses the first
  MAP_CHANNELS = 4,  // the most that the `interleaved` kernel takes
  MAP_TILE = 64,     // the side of a GPU's tile
  MAP_SPAN = 1024,   // elements that the CPU converts at a time
  MAP_CHUNK = 64,    // the same, where it converts in registers
  MAP_PACKED_BYTES = 1 << 16,
};

// The vectors that a thread loads before it uses the first, if one vector of each large array comes
// to `bytes`. Narrow arrays need more of them to keep the memory busy.
#define KW_MAP_VECTORS(bytes) ((bytes) < 24 ? 4 : 2)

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
  i32 channels;  // for `single` and `interleaved`: a short axis that is not in the walk
  Offsets<ARRAYS> channel_step;
  u32 repeats;      // for `aligned` and `ragged`: the inputs that are broadcast along the lines
  u32 interleaved;  // the arrays whose channels are adjacent; their channel_step is a vector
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
  i32 has_pairs;        // every array is aligned pairs along the way that it is accessed
  Walk<ARRAYS> outer;
};

// The CPU cuts the index space into tiles, and a task does `task_tiles` of them. An array in which
// a tile is not contiguous is packed into a buffer.
template <int ARRAYS>
struct MapPacked {
  i64 first_block;
  i64 tiles, task_tiles;
  i32 rank;
  i32 capacity;  // of each buffer, in elements
  u32 packs, reads, writes;
  i32 bytes[ARRAYS];
  struct {
    i64 size, tile;
    Extent tiles;
    Offsets<ARRAYS> step;
  } axes[MAX_AXES];
};
