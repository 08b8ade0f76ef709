// Chooses the tile of a product on sm_90a, or leaves the product to the portable kernels.
#pragma once

#include "gemm/hopper/maps.plan.h"

namespace kw::hopper {

struct Tiling {
  const char* kernel;
  int rows, columns, cluster, shared_bytes;
  bool takes_turns;
  int step_cycles;  // for one stage, as measured
};

template <class Shape>
constexpr Tiling tiling(const char* kernel, int step_cycles) {
  return {kernel, Shape::ROWS, Shape::COLUMNS, Shape::CLUSTER, Shape::SHARED_BYTES, Shape::TAKES_TURNS, step_cycles};
}

constexpr Tiling kTilings[] = {tiling<WideTile>("hopper_wide", 1024), tiling<SquareTile>("hopper_square", 590), tiling<NarrowTile>("hopper_narrow", 760)};
constexpr double kEpilogueCycles = 3500;

// For the portable kernels: the multiply-adds of a processor in a cycle, and their fixed cost.
constexpr double kPortableRate = 600, kPortableCycles = 6000;

template <int ARRAYS, class Factors>
double cycles_with(const Tiling& tiling, const Product<ARRAYS, Factors>& product, int processors) {
  const i64 tiles = product.batches.count * divide_up(product.rows.count, tiling.rows * tiling.cluster) * divide_up(product.columns, tiling.columns);
  const double waves = double(divide_up(tiles, processors / tiling.cluster));
  const double products = double(count_steps(product)) * tiling.step_cycles;
  return tiling.takes_turns ? waves * std::max(products, kEpilogueCycles / 2) + kEpilogueCycles : waves * (products + kEpilogueCycles);
}

// Launches the product, unless the device, the dtype or the shape calls for other kernels.
template <int ARRAYS, class Factors>
bool multiply(Call& call, const Product<ARRAYS, Factors>& product, u32 changed) {
  constexpr i64 kFewLines = 16, kLongest = (i64(1) << 31) - 1024;
  if (size_of(call.dtype) != 2 || std::min(product.rows.count, product.columns) <= kFewLines || product.depth == 0 || !call.hopper_kernel("hopper_staging").handle)
    return false;
  HopperProduct<ARRAYS, Factors> layout;
  auto& fitted = layout.product = product;
  if (!fit_to_maps(fitted)) return false;

  const int processors = call.device_info().processors;
  const Tiling* best = nullptr;
  double least = kPortableCycles + double(product.batches.count * product.rows.count * product.columns) * double(product.depth) / (kPortableRate * processors);
  for (const Tiling& tiling : kTilings) {
    const double cycles = cycles_with(tiling, fitted, processors);
    if (cycles < least) least = cycles, best = &tiling;
  }
  if (!best) return false;

  const i64 down = divide_up(fitted.rows.count, best->rows * best->cluster), across = divide_up(fitted.columns, best->columns);
  const i64 count = fitted.batches.count * down * across;
  if (std::max({count, fitted.rows.count, fitted.columns, count_steps(fitted) * BOX}) > kLongest) return false;
  layout.steps = i32(count_steps(fitted));
  layout.down = i32(down);
  layout.across = i32(across);
  layout.count = i32(count);
  map_factors(call, layout, best->rows, changed);

  KernelArguments arguments;
  call.add_operands(arguments);
  arguments.add(layout);
  const int blocks = std::min(layout.count, processors / best->cluster) * best->cluster;
  call.launch_with(call.kernel(best->kernel), {blocks}, {HOPPER_THREADS}, best->shared_bytes, arguments);
  return true;
}

}  // namespace kw::hopper
