enum { STAGED_SIDE = 64, STAGING_THREADS = 256 };

// Copies an operand that a kernel cannot read in place, a square patch for each block. Array 0 is
// the operand, and 1 its copy, whose lines are padded with zeros to whole vectors.
template <class Operands>
struct Staging {
  i64 first_block;
  i64 width, step;  // of a line, which is contiguous in the copy
  Extent patches;   // along a line
  i32 operand;
  // MN-major if the operand's elements are nearest from line to line. A CHANGED one has its order
  // in the product.
  kw::MajorOrder order;
  Walk<2> lines;
  Operands operands;
};
