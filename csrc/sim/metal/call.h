// How the table calls a lowered kernel. This is compiled both as C++ and as C++ for OpenCL.
#pragma once

struct KwSimCall {
  // As KwSimKernel::thread takes them. If null, the kernel fills in the rest and returns.
  void* const* arguments;
  int max_threads;
  int argument_count;
  unsigned argument_sizes[31];
};
