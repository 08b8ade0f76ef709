enum { UPSAMPLE_THREADS = 256, UPSAMPLE_RUNS = 4 };

struct UpsampleLayout {
  i64 first_block;
  Walk<2> runs;  // through x and the result
  // A CPU task writes each of its elements `copies` times.
  i64 task_runs, copies, copy_step;
};
