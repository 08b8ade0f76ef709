// Launches a product on the CPU.
#pragma once

#include "gemm/product.h"

namespace kw {

#include "gemm/cpu.h"

template <int ARRAYS, class Factors>
void multiply_on_cpu(Call& call, const Product<ARRAYS, Factors>& product) {
  PackedProduct<ARRAYS, Factors> layout = {0, product};
  call.launch_blocks("packed", product.batches.count * product.rows.count, 1, layout);
}

}  // namespace kw
