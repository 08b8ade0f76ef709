// Makes rows of `kw_sim_kernels` from lowered kernels.
#pragma once

#include "sim/kernel.h"
#include "sim/metal/call.h"

#define KW_SIM_DECLARE(index) extern "C" void kw_sim_metal_##index(KwSimCall*)

template <void (*kernel)(KwSimCall*)>
static KwSimKernel kw_sim_row(const char* symbol) {
  static KwSimCall described;
  kernel(&described);
  const auto thread = [](void* const* arguments) {
    KwSimCall call;
    call.arguments = arguments;
    kernel(&call);
  };
  return {symbol, thread, described.max_threads, described.argument_count,
          described.argument_sizes};
}
