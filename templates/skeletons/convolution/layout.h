// What the plans of the direct kernels tell them. Axis 0 is the last space axis. Where there are
// fewer than three, the batch may be one more, with a window of one tap.

enum { AXES = 3 };

struct Axis {
  i32 inputs, outputs, taps, stride, dilation, before;
};

struct Steps {
  i64 image, channel;
  i32 along[AXES];
  // The longest vectors that are whole and aligned wherever the kernel puts one.
  short channel_vector, row_vector;
};

// How a kernel stores its results: in vectors along the filters, which the plan has found whole and
// aligned; along axis 0, with any strides; or as each array allows.
enum { ALONG_FILTERS, ALONG_POSITIONS, ANY_ORDER };

// Windows and ImageStrides in 32 bits. A small call takes longer for each line of its arguments
// that it reads, so only the fallback uses the products' own description.
struct Geometry {
  Axis axes[AXES];
  i32 groups, channels;  // the channels and the filters are those of one group
  Extent filters;
  Steps steps[8];  // of each array
};

struct Fallback {
  Windows operands;
  i64 size_k;
};

// A thread of the depthwise kernels makes a patch of outputs, in one channel or in a pair.
enum { PATCH_COLUMNS = 8, PATCH_ROWS = 4, DEPTHWISE_THREADS = 128, PACKING_THREADS = 256 };

// The packed weights of this many pairs of channels are interleaved.
enum { PAIRS_TOGETHER = 32 };

// A thread adds the window in passes, each of some columns and `rows_at_once` rows of it. A sweep
// is the passes that have the same number of columns.
struct Sweep {
  Extent passes[2];  // along axes 0 and 1
  i32 all_passes;
  i32 first_tap, taps_at_once;
  i32 first_packed, packed_row;  // among a filter's packed taps
};

struct DepthwiseLayout {
  i64 first_block;
  Extent blocks;  // of an image
  Extent lanes;   // the channels, or pairs, that neighbouring threads take
  Extent slabs;   // of that many channels or pairs
  Extent patches[AXES];
  Sweep sweeps[2];  // the second takes the columns that are left, one at a time
  i32 threads;      // of an image
  i32 rows_at_once;
  i32 rows_read, row_gap;  // of x, in a pass
  i32 row_shift;           // the rows that are read between one row of the patch and the next
  i32 in_pairs;            // of channels
  i32 reads_vectors;       // of four columns
  i32 packed_taps;         // of a filter, with the gaps that align its rows
  Geometry geometry;
  Fallback fallback;
};

enum { SHORT_STRIP = 2, LONG_STRIP = 8, MOST_STRIP_LANES = 16 };

struct StripsLayout {
  i64 first_block;
  Extent lanes;      // the channels, or pairs of them, that neighbouring threads take
  Extent slabs;      // of that many
  Extent places[2];  // of strips, along each axis
  i32 strips, block_strips;
  i32 filters;
  i32 is_strided;  // along axis 0
  Geometry geometry;
  Fallback fallback;
};

// A block of the halo kernel has four warps, and each makes 64 positions by 32 columns. A column
// is a filter, or one of the zeros that pad a group's filters to a `span`. An octet is 8 elements.
enum { HALO_WARPS = 4, WARP_POSITIONS = 64, WARP_COLUMNS = 32, HALO_OCTETS = 2048 };
enum { MOST_WINDOW_OCTETS = 160, MOST_FOLDED_OCTETS = 6, ROWS_TOGETHER = 3 };
enum { RUN_POSITIONS = 4 };  // along axis 0, which a lane puts through the epilogue together

// Where an octet of a window is, in bytes from the window's start. One that only pads the depth
// does not move with the window: it is the zeros with which shared memory starts.
struct alignas(8) WindowOctet {
  i32 offset, moves;
};

// The halo is a box of x in shared memory. It has a line for each position, with some octets for
// each of the block's groups. These are a chunk of the group's channels or, for a few channels,
// those of all `folded` taps along axis 0, in which case each column of outputs has its own line.
struct HaloLayout {
  i64 first_block;
  Extent slabs, boxes[AXES];  // a block's number, from its fastest part on; then comes the image
  Extent box[AXES];           // a block's outputs, with axis 0 padded to whole runs
  Extent halo[AXES];          // its lines
  Extent span;
  Extent channels;  // of a group, like `filters`
  Extent group_octets, line_octets;
  Extent taps[AXES], own_channels;
  i32 groups, filters;
  i32 joined;                 // the groups of `geometry` that are one group here
  i32 width, positions;       // of the box: without its padding, and with it
  i32 rows, row_sets, items;  // of the halo; see halo.h
  i32 column_gap;             // the columns of x from one line to the next
  i32 pitch, row_pitch;       // in elements
  i32 output_step[AXES];      // in bytes
  i32 warps_across;           // with the same positions: 1 or 2
  i32 folded, chunks;
  i32 window_octets;  // of a chunk
  i32 depth;          // its elements, padded to a multiple of 16
  i32 vector;         // the elements of x that are copied at once: 8, 4 or 1
  i32 x_channels_fastest, result_channels_fastest;
  i32 order;
  Geometry geometry;
  i32 element_offsets[MOST_FOLDED_OCTETS * 8];  // in x: those of an octet, or of all if folded
  WindowOctet window[MOST_WINDOW_OCTETS];
  Fallback fallback;
};
