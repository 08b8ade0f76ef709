// What the plan tells the CPU's direct kernel. A task copies the input of a box of outputs into a
// halo, widened and padded with zeros. There a tap is at one offset from every output, so a table
// of offsets stands in for im2col.

enum {
  BOX_AXES = AXES + 1,  // the last is the batch, unless Geometry has it
  CPU_MAX_POSITIONS = 2048,
  CPU_MAX_TAPS = 2048,
  CPU_MAX_TERMS = 4096,  // taps times channels, of one halo
  // The plan aims at these sizes, which stay in L2 together. The scratch memory has four times
  // that.
  CPU_HALO_BYTES = 192 << 10,
  CPU_BOX_BYTES = 128 << 10,
  CPU_SLACK = 32,  // elements that vectors may reach past the end
};

// What the lanes of a vector are. Groups are lanes only if each has one channel and one filter.
enum { LANES_ARE_FILTERS, LANES_ARE_POSITIONS, LANES_ARE_GROUPS };

// Along an axis the halo is in pieces, whose slots are `spacing` apart in x. It is one dense piece,
// or has one for each phase of the stride, or for each tap if they lie far apart. Piece p starts at
// tap p of the first output, and the tap `pieces` further on is `shift` slots later.
struct HaloAxis {
  Axis axis;
  Extent boxes;
  i32 outputs;  // of a box
  i32 pieces, length, spacing, shift;
  i32 step, output_step, piece_step;  // in slots of the whole halo
};

// A slab is some whole groups, or some filters of one. A task makes one box of some slabs.
struct CpuLayout {
  i64 first_block;
  Extent tasks_in_box, slabs_in_group;
  i32 slabs, slabs_in_task;
  i32 groups, filters;  // of a slab, and of each of its groups
  i32 channels;         // of each group that the halo has at once
  i32 lanes;
  i32 slot_pitch, channel_pitch, halo_size;  // in elements
  i32 filter_pitch;                          // of the accumulators, if positions are lanes
  // Taps that see only padding are left out of `halo` if that saves much. Then a filter's weights
  // are contiguous, and the first that is used is at this offset. Otherwise it is -1.
  i32 first_weight;
  HaloAxis halo[BOX_AXES];
  Geometry geometry;
  Fallback fallback;
};
