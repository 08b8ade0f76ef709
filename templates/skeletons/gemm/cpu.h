// How the CPU divides a product. One factor's lines (a's rows, or b's columns) lie along the
// result's grain: that side is wide, and the other is tall. A task sums one block of both over a
// part of the depth, a chunk at a time.

enum {
  CPU_MR = 6,          // of the tall side, whose sums are in registers together
  CPU_WIDE_UNIT = 64,  // a whole number of panels at every level
  CPU_K_UNIT = 16,     // the most lanes of a vector
  CPU_MAX_KC = 1024,
  // What a thread's scratch memory holds, before padding. The panels stay in the second cache.
  CPU_PANEL_BYTES = 256 << 10,
  CPU_STRIP_BYTES = 64 << 10,
  CPU_SUM_BYTES = 1 << 20,
};

// Between multiples of a period a factor's elements are evenly spaced, and those that are inside
// the array follow one another.
struct Spacing {
  i64 line_period, k_period;
  i32 mn_major;  // it is best read across its lines
};

struct Division {
  i64 size, blocks;
  i32 block;
};

template <int ARRAYS, class Operands>
struct PackedProduct {
  i64 first_block;
  Product<ARRAYS, Operands> product;
  Spacing spacing[2];
  Division tall, wide;
  i32 wide_operand;
  i32 uses_dots;  // vectors lie along the depth, and not along the wide side
  i32 chunk;
  i64 splits;  // with more than one, sums go to `partials`: [part][batch][tall][wide]
  i64 tasks, tasks_in_block;
};
