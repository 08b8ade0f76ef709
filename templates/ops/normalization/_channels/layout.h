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
  NORM_TILE = 256,    // the most channels in a tile
  NORM_SPAN = 2048    // the most positions in a CPU task that goes along them
};

// The workspace starts with these for each set. The mean is CENTRE + REMAINDER, which has more
// digits than one number, for data whose mean dwarfs its spread.
enum { CENTRE, REMAINDER, VARIANCE, SET_STATISTICS };

// Then come these, as [sample][channel][split]. SUM is measured from the set's pivot. SPREAD is the
// squared distances from the split's own mean, each divided by the size of the set, so that it
// overflows only if the variance does.
enum { COUNT, SUM, SPREAD, PARTIAL_MOMENTS };

// What a walk keeps track of: two arrays, and the index along the axis that threads march on.
enum { X, Y, MARCHED, TRACKS };

struct NormLayout {
  i64 first_block, blocks;
  i64 sets, set_size;
  i64 channels;
  Extent group, groups;  // the channels in a group, and the groups in a sample
  Offsets<TRACKS> sample_step, channel_step;
  i64 weight_step, bias_step, mean_step, var_step;
  Extent tiles, splits;
  i32 tile_channels;
  i32 across;  // runs lie across the channels, and not along the positions
  i32 team;    // the starts in a split; in a GPU's merge, the threads that share a set
  i32 steps;   // the most that a thread takes
  Offsets<TRACKS> step;
  i64 march_size;
  Walk<TRACKS> starts;  // in one channel of one sample; on the CPU, every position
};
