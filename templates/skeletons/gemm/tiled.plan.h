// Launches a product on any GPU, with the size of tile and the split-K that a model of their cost
// prefers.
#pragma once

#include <type_traits>

#include "gemm/product.h"

namespace kw {

#include "gemm/tiled.h"

struct ProductSizes {
  i64 batches, rows, columns, depth;
  int products;     // 2 if they come in pairs, whose halves both count as columns
  int bytes;        // of an element
  i64 longest_sum;  // which a block counts in an int
};

struct TileChoice {
  int size;
  Tiling tiling;
  bool swapped;
  i64 tiles_m, tiles_n;
  i64 splits, steps;
  i64 blocks;
  double cycles;
};

// A processor's cycles, fitted to times on Hopper. Other GPUs are taken to be in proportion.
inline double cycles_of(const TileChoice& choice, const ProductSizes& sizes, int processors) {
  struct Costs {
    double together, alone;  // multiply-adds in a cycle: of a full processor, and of one block
    double fixed;            // to start and finish a tile
  };
  constexpr Costs kCosts[TILE_SIZES][3] = {
      // by the size of an element
      {{1100, 1000, 3600}, {96, 80, 4700}, {130, 130, 9000}},
      {{600, 510, 1400}, {85, 53, 500}, {111, 95, 1900}},
      {{240, 240, 1500}, {53, 35, 950}, {70, 45, 600}},
  };
  constexpr double kBytesPerCycle = 17, kLaunch = 3000, kSplit = 40, kPartialsPerCycle = 2;
  const Costs& costs = kCosts[choice.size][sizes.bytes / 4];
  const Tiling& tiling = choice.tiling;
  const double each = divide_up(choice.blocks, processors);
  const double waves = divide_up(choice.blocks, processors * tiling.resident);
  const double share = double(sizes.batches) / processors;
  const double products = double(choice.steps) * tiling.m * tiling.n * tiling.k;
  const double multiplying = products * std::max(each / costs.together, waves / costs.alone);
  const double reading =
      share * (sizes.rows + sizes.columns) * sizes.depth * sizes.bytes / kBytesPerCycle;
  const double merging =
      kLaunch + choice.splits * (kSplit + share * sizes.rows * sizes.columns / kPartialsPerCycle);
  return std::max(multiplying, reading) + (each + waves) / 2 * costs.fixed +
         (choice.splits > 1 ? merging : 0);
}

// `allowed` has a bit for each size of tile.
inline TileChoice choose_tiles(const DeviceInfo& device, u32 allowed, const ProductSizes& sizes) {
  constexpr i64 kMostSplits = 256;
  TileChoice best = {};
  for (int size = 0; size < TILE_SIZES; ++size) {
    if (!(allowed >> size & 1)) continue;
    const Tiling tiling = tiling_of(size, sizes.bytes, device.shared_bytes, device.warp);
    const bool swapped = size == THIN_TILE && sizes.products == 1 && sizes.columns < sizes.rows;
    const i64 tiles_m = divide_up(swapped ? sizes.columns : sizes.rows, tiling.m);
    const i64 tiles_n = divide_up(swapped ? sizes.rows : sizes.columns, tiling.n);
    const i64 depth = std::max<i64>(sizes.depth, 1), all_steps = divide_up(depth, tiling.k);
    for (i64 wanted = divide_up(depth, sizes.longest_sum);; wanted += divide_up(wanted, 4)) {
      const i64 steps = divide_up(all_steps, wanted), splits = divide_up(all_steps, steps);
      const i64 blocks = sizes.batches * tiles_m * tiles_n * splits;
      TileChoice choice = {size, tiling, swapped, tiles_m, tiles_n, splits, steps, blocks};
      choice.cycles = cycles_of(choice, sizes, device.processors);
      if (best.blocks == 0 || choice.cycles < best.cycles) best = choice;
      if (steps == 1 || wanted >= kMostSplits || blocks >= 2 * tiling.resident * device.processors)
        break;
    }
  }
  return best;
}

// As many as fit, but a thin tile takes only what keeps memory busy: with more, it is slower.
inline int choose_stages(const DeviceInfo& device, const TileChoice& choice, int bytes,
                         bool is_linear) {
  constexpr int kThinStagesOnTheirWay = 4;  // for each processor
  const Tiling& tiling = choice.tiling;
  i64 stages = std::min<i64>(tiling.most_stages, choice.steps + 1);
  if (choice.size == THIN_TILE)
    stages = std::min(
        stages, 1 + std::max<i64>(kThinStagesOnTheirWay * device.processors / choice.blocks, 2));
  // A processor has one block's shared memory and 1 KB, and takes 1 KB more for each block.
  const i64 sharing = std::min<i64>(divide_up(choice.blocks, device.processors), tiling.resident);
  const i64 room = (device.shared_bytes + 1024) / sharing - 1024;
  while (stages > 2 && shared_bytes_of(tiling, bytes, is_linear, int(stages)) > room) --stages;
  return int(stages);
}

// Blocks go through a batch's tiles in strips a few tiles high, which then share the cache. The
// last strip may pass the end of M.
inline Loop<TASK_NUMBERS> order_tasks(const TileChoice& choice, i64 batches, int products) {
  constexpr i64 kMostHeight = 8;
  const i64 strips = divide_up(choice.tiles_m, kMostHeight),
            height = divide_up(choice.tiles_m, strips);
  Loop<TASK_NUMBERS> tasks;
  const auto add = [&](i64 size, int number, i64 step) {
    Offsets<TASK_NUMBERS> steps = {};
    steps.of[number] = step;
    if (size > 1) tasks.add({size, steps});
  };
  add(height, FIRST_M, choice.tiling.m);
  add(choice.tiles_n, FIRST_N, choice.tiling.n / products);
  add(strips, FIRST_M, height * choice.tiling.m);
  add(batches, BATCH, 1);
  add(choice.splits, SPLIT, 1);
  return tasks;
}

// From sm_80 on, only an op with loaders has more than the small tile.
template <int ARRAYS, class Operands>
TileChoice choose_tiles(const Call& call, const Product<ARRAYS, Operands>& product) {
  const DeviceInfo& device = call.device_info();
  const u32 small = 1 << SMALL_TILE;
  const u32 allowed = device.shared_bytes <= MOST_FIXED_SHARED_BYTES ? ~small
                      : Operands::CHANGED                            ? ~0u
                                                                     : small;
  return choose_tiles(
      device, allowed,
      {product.batches.count, product.rows.count, product.columns * Operands::PRODUCTS,
       product.size_k, Operands::PRODUCTS, size_of(call.dtype), longest_sum(call)});
}

template <int ARRAYS, class Operands>
void multiply_in_tiles(Call& call, const Product<ARRAYS, Operands>& product) {
  constexpr bool is_linear = !std::is_same_v<Operands, Windows>;
  constexpr int products = Operands::PRODUCTS;
  const DeviceInfo& device = call.device_info();
  const bool is_nvidia = device.shared_bytes > MOST_FIXED_SHARED_BYTES;
  const int bytes = size_of(call.dtype);
  const i64 batches = product.batches.count, rows = product.rows.count, columns = product.columns;
  const TileChoice choice = choose_tiles(call, product);
  const Tiling& tiling = choice.tiling;

  TiledProduct<ARRAYS, Operands> layout;
  layout.product = product;
  layout.swapped = choice.swapped;
  layout.stages = choose_stages(device, choice, bytes, is_linear);
  layout.splits = i32(choice.splits);
  layout.steps = i32(choice.steps);
  order_tasks(choice, batches, products).fill(layout.tasks);
  layout.line = extent_of(product.epilogue.mn_major ? rows : columns);
  layout.batch = extent_of(rows * columns);
  const i64 elements = batches * rows * columns;
  Buffer partials = {};
  if (choice.splits > 1)
    partials = call.workspace(choice.splits * products * elements * size_of(acc_of(call.dtype)));

  const int shared_bytes = is_nvidia ? shared_bytes_of(tiling, bytes, is_linear, layout.stages) : 0;
  constexpr const char* kKernels[TILE_SIZES] = {"large_tiles", "small_tiles", "thin_tiles"};
  const int threads = tiling.warps_m * tiling.warps_n * tiling.warps_k * device.warp;
  call.launch_blocks(kKernels[choice.size], layout.tasks.count, threads, layout, &partials,
                     shared_bytes);
  if (choice.splits > 1)
    call.launch_blocks("splits", divide_up(elements, SPLITS_THREADS), SPLITS_THREADS, layout,
                       &partials);
}

}  // namespace kw
