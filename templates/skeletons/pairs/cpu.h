// On the CPU a block is one thread, so what GPUs do together needs no waiting.
#define SHARED
#define SHARED_STORAGE

enum { SWEEP_THREADS = 1, LINE_THREADS = 1 };

FUNCTION void barrier() {}
