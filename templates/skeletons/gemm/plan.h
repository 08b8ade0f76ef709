// Chooses a product's kernels from its shape and the device.
#pragma once

#include "gemm/cpu.plan.h"
#include "gemm/hopper/plan.h"
#include "gemm/matrices.plan.h"
#include "gemm/tiled.plan.h"
#include "gemm/windows.plan.h"

namespace kw {

// `changed` is the kernels' CHANGED.
template <int ARRAYS, class Operands>
void multiply(Call& call, const Product<ARRAYS, Operands>& product, u32 changed = 0,
              bool has_slow_epilogue = false) {
  if (call.on_cpu()) return multiply_on_cpu(call, product);
  if (!hopper::multiply(call, product, changed, has_slow_epilogue))
    multiply_in_tiles(call, product, changed);
}

template <int ARRAYS, int CHANGED>
void plan_gemm(Call& call) {
  multiply(call, declared_matrices<ARRAYS>(call), CHANGED);
}

}  // namespace kw
