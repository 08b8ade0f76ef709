// For the kernels with LINE_THREADS threads in a block: dividing a 1-D range among blocks, and a
// block-wide scan.

struct kw_Range {
  int first, end;
};

// A block's items are neighbours, so that its atoms have much the same partners.
FUNCTION kw_Range kw_block_range(LOCAL const Job& job, int count) {
  const int blocks = job.layout->blocks, block = job.block;
  const int each = ((count + blocks - 1) / blocks + LINE_THREADS - 1) / LINE_THREADS * LINE_THREADS;
  const kw_Range range = {min(block * each, count), min(block * each + each, count)};
  return range;
}

// An inclusive scan (Hillis and Steele): scratch[k] becomes the sum of the values of threads 0 to
// k.
template <class V>
FUNCTION void scan_block(V value, int thread_index, SHARED V* scratch) {
  barrier();  // the last scan has been read
  scratch[thread_index] = value;
  NO_UNROLL for (int distance = 1; distance < LINE_THREADS; distance *= 2) {
    barrier();
    if (thread_index >= distance) value += scratch[thread_index - distance];
    barrier();
    scratch[thread_index] = value;
  }
  barrier();
}
