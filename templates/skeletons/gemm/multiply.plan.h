// Chooses a product's kernels from its shape and the device.
#pragma once

#include "gemm/cpu.plan.h"
#include "gemm/hopper/plan.h"
#include "gemm/streamed/plan.h"

namespace kw {

// What an op's own plan may say to launch_product.
struct ProductOptions {
  bool is_zero = false;
  bool has_slow_epilogue = false;
};

// The streamed kernels take one axis of rows. Says whether the product now has that.
template <int ARRAYS, class Operands>
bool flatten_rows(Product<ARRAYS, Operands>& product) {
  return keep_one_axis_of_rows(product), true;
}

// The images become batches, after the groups.
template <int ARRAYS>
bool flatten_rows(Product<ARRAYS, Windows>& product) {
  if (product.rows.rank == 1) return true;
  i64 windows = 1;
  for (const WindowAxis& axis : product.operands.axes) windows *= axis.windows.size;
  if (product.rows.rank > 2 || product.rows.extents[0].size != windows) return false;
  Loop<ARRAYS> rows, batches;
  rows.add({windows, product.rows.strides[0]});
  if (product.batches.count > 1) batches.add({product.batches.count, product.batches.strides[0]});
  batches.add({product.rows.extents[1].size, product.rows.strides[1]});
  batches.axes[batches.rank - 1].step.of[0] = product.operands.image_step;
  rows.fill(product.rows), batches.fill(product.batches);
  return true;
}

// Launches the quickest of the kernels that NVIDIA's GPUs have from sm_80 on, if one can serve.
template <int ARRAYS, class Operands>
bool multiply_on_nvidia(Call& call, const Product<ARRAYS, Operands>& product,
                        ProductOptions options) {
  Product<ARRAYS, Operands> flat = product;
  std::optional<streamed::Plan<ARRAYS, Operands>> streams;
  if (flatten_rows(flat)) streams.emplace(call, flat);
  const double streaming = streams ? streams->cycles() : HUGE_VAL;
  // The tiled kernels look each offset up in a table. They are slower than the streamed ones,
  // unless flattening has left those too few rows to fill a tile.
  constexpr double kLookingUp =
      streamed::kLaunchCycles + (std::is_same_v<Operands, Windows> ? 25000 : 10000);
  const double in_tiles =
      streaming == HUGE_VAL || flat.rows.count < std::min<i64>(product.rows.count, 64)
          ? kLookingUp + 2 * choose_tiles(call, product).cycles
          : HUGE_VAL;
  if (hopper::multiply(call, product, options.has_slow_epilogue, std::min(streaming, in_tiles)))
    return true;
  if (in_tiles <= streaming) return false;
  return streams->launch(), true;
}

template <int ARRAYS, class Operands>
void multiply(Call& call, Product<ARRAYS, Operands>&& product, ProductOptions options) {
  if (options.is_zero) product.size_k = 0;
  if (call.on_cpu()) return multiply_on_cpu(call, product);
  const bool is_empty = product.size_k == 0 || product.batches.count == 0 ||
                        product.rows.count == 0 || product.columns == 0;
  if (is_empty || !call.device_info().copies_async || !multiply_on_nvidia(call, product, options))
    multiply_in_tiles(call, product);
}

}  // namespace kw
