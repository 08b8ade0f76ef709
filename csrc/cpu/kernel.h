// How the CPU backend calls a rendered kernel. Kernels include this, so it includes nothing.
#pragma once

struct KwBlock {
  int id[3];
  int grid_size[3];
  int size[3];
  const char** failure;  // where a kernel may leave the reason that it stopped
};

// Memory for buffers that are too big for a stack, aligned to 64 bytes. Each thread has its own,
// which stays in its cache from one call to the next. Null, and the block has failed, if there is
// none.
#define KW_SCRATCH_BYTES (3 << 20)
extern "C" void* kw_thread_scratch(const KwBlock& block);

struct KwKernel {
  const char* symbol;
  // Runs one block. Each of `arguments` points to the value of one argument.
  void (*run)(void* const* arguments, const KwBlock& block);
};

// An op's kernels at the level KW_LEVEL, ending with an empty entry.
#define KW_KERNEL_TABLE(op) extern "C" const KwKernel KW_TABLE_NAME(op, KW_LEVEL)[]
#define KW_TABLE_NAME(op, level) KW_PASTE_TABLE_NAME(op, level)
#define KW_PASTE_TABLE_NAME(op, level) kw_image_##op##_##level
