// Launches a product on any GPU.
#pragma once

#include "gemm/product.h"

namespace kw {

#include "gemm/tiled.h"

template <int ARRAYS, class Factors>
void multiply_in_tiles(Call& call, const Product<ARRAYS, Factors>& product) {
  TiledProduct<ARRAYS, Factors> layout = {0, product};
  const i64 elements = product.batches.count * product.rows.count * product.columns;
  call.launch_blocks("tiled", divide_up(elements, 64), 64, layout);
}

}  // namespace kw
