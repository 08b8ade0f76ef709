// A norm of [batch, channel, *space] sees samples, channels and positions. A set is the elements
// that share statistics: all positions of a group of channels, in one sample. Batch norm has one
// sample, and the batch is among its positions.
//
// A block takes a tile of channels and a split of the positions. On the CPU a split is a range of
// them. On a GPU it is a team of threads, each of which finds its start once, and then marches
// along one axis, with a run of neighbouring elements at each step.

enum {
  NORM_THREADS = 256,
  NORM_RESIDENT = 3,  // blocks on a GPU's processor, as the kernels ration their registers
  NORM_BATCH = 8,     // loads that a thread starts together, where a team takes a whole set
  NORM_TILE = 256,    // the most channels in a tile
  NORM_SPAN = 2048    // the most positions in a CPU task that goes along them
};

// The workspace has a record of so many numbers for each set, its Statistics, and then one of
// Moments for each [sample][channel][split].
enum { NORM_RECORD = 4 };

// What a walk keeps track of: two arrays, and one index. In `starts` that is along the axis that
// threads march on, and in `set` it is the channel.
enum { X, Y, COUNTED, TRACKS };

struct NormLayout {
  i64 first_block, blocks;
  i64 sets;
  i64 channels;
  Extent group, groups;  // the channels in a group, and the groups in a sample
  Offsets<TRACKS> sample_step, channel_step;
  i64 weight_step, bias_step, mean_step, var_step;
  Extent tiles, splits;
  i32 tile_channels;
  i32 across;  // runs lie across the channels, and not along the positions
  i32 team;    // the starts in a split; or the threads that take a whole set
  i32 steps;   // the most that a thread takes
  Offsets<TRACKS> step;
  i64 march_size;
  Walk<TRACKS> starts;  // in one channel of one sample; on the CPU, every position
  Walk<TRACKS> set;     // the elements of one
};
