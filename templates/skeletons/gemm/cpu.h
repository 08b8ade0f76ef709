// How the CPU blocks a product, after GotoBLAS and BLIS. A line is a row of a or a column of b.
//
// SIMD vectors run along the result's contiguous axis. The operand whose lines index that axis is
// called wide, and the other tall. For a row-major result, tall is a (BLIS's M) and wide is b (N);
// for a column-major one they change places. A task computes one tall x wide block of the result,
// over all of K or one range of a split-K, in chunks of KC.

enum {
  CPU_MR = 6,          // the microkernel's tall lines
  CPU_WIDE_UNIT = 64,  // a multiple of CPU_NR for every instruction set
  CPU_K_UNIT = 16,     // the most lanes of a vector
  CPU_MAX_KC = 1024,
  // What a thread's scratch memory holds, before padding. The packed panels stay in L2.
  CPU_PANEL_BYTES = 256 << 10,
  CPU_STRIP_BYTES = 64 << 10,
  CPU_SUM_BYTES = 1 << 20,
  // The kernel for stacks takes so many products at once. Each has at most so many elements in b,
  // and so many results.
  CPU_STACK_LANES = 64,
  CPU_STACK_TERMS = 128,
  CPU_STACK_RESULTS = 64,
};

// How regular an operand is in memory. Between multiples of a period its elements are evenly
// spaced, and any padding is at the ends. A convolution's periods are a line of windows, and its
// channels or a line of taps.
struct Spacing {
  i64 line_period, k_period;
  i32 mn_major;  // so it is best read one k at a time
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
  i32 uses_dots;   // the dot-product kernel, with vectors along K, for skinny products
  i32 prefetches;  // the wide operand's next chunk
  i32 chunk;
  i64 splits;  // split-K: if above 1, `partials` is [split][batch][tall][product][wide]
  i64 tasks, tasks_in_block;
};
