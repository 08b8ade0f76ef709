// Launches a product on any GPU, with the size of tile and the split of the depth that a model of
// their cost prefers.
#pragma once

#include <type_traits>

#include "gemm/product.h"

namespace kw {

#include "gemm/tiled.h"

struct TileChoice {
  int size;
  Tiling tiling;
  bool swapped;
  i64 tiles_m, tiles_n;
  i64 splits, steps;
  double cycles;
};

// A processor's cycles, fitted to an H100. Other GPUs differ in scale more than in proportion.
struct TileCosts {
  double products;  // multiply-adds in a cycle, when the processor is full
  double fixed;     // to start and finish a tile
};

inline TileCosts costs_of(int size, int bytes) {
  constexpr TileCosts kCosts[TILE_SIZES][3] = {
      {{1150, 9000}, {110, 9000}, {115, 12000}},
      {{700, 3500}, {85, 3500}, {85, 4000}},
      {{200, 2000}, {55, 2000}, {45, 2000}},
  };
  return kCosts[size][bytes / 4];
}

inline TileChoice choose_tiles(const DeviceInfo& device, u32 sizes, int bytes, i64 batches,
                               i64 rows, i64 columns, i64 depth) {
  constexpr double kLaunchCycles = 4000, kPartialsPerCycle = 1.5, kStepLatency = 600;
  constexpr i64 kMostSplits = 256, kMostSteps = 1 << 30;
  TileChoice best = {};
  for (int size = 0; size < TILE_SIZES; ++size) {
    if (!(sizes >> size & 1)) continue;
    const Tiling tiling = tiling_of(size, bytes, device.shared_bytes, device.warp);
    const TileCosts costs = costs_of(size, bytes);
    const bool swapped = size == THIN_TILE && columns < rows;
    const i64 tiles_m = divide_up(swapped ? columns : rows, tiling.m);
    const i64 tiles_n = divide_up(swapped ? rows : columns, tiling.n);
    const i64 tasks = batches * tiles_m * tiles_n,
              all_steps = std::max<i64>(divide_up(depth, tiling.k), 1);
    const double step_cycles = tiling.m * tiling.n * tiling.k / costs.products;
    const i64 fewest = divide_up(all_steps, kMostSteps);
    for (i64 wanted = fewest;; wanted += divide_up(wanted, 4)) {
      const i64 steps = divide_up(all_steps, wanted), splits = divide_up(all_steps, steps);
      const i64 each = divide_up(tasks * splits, device.processors);
      // Blocks that share a processor hide each other's waits.
      const double waves = divide_up(each, tiling.resident);
      double cycles =
          steps * std::max(each * step_cycles, waves * (step_cycles * 1.15 + kStepLatency / 4)) +
          waves * costs.fixed;
      if (splits > 1)
        cycles += kLaunchCycles + splits * (20 + double(batches) * rows * columns /
                                                     device.processors / kPartialsPerCycle);
      if (best.splits == 0 || cycles < best.cycles)
        best = {size, tiling, swapped, tiles_m, tiles_n, splits, steps, cycles};
      if (steps == 1 || wanted >= kMostSplits || each >= 4 * tiling.resident) break;
    }
  }
  return best;
}

// Blocks go through a batch's tiles in strips a few tiles high, which then share the cache. The
// last strip may pass the end of M.
inline Loop<TASK_NUMBERS> order_tasks(const TileChoice& choice, i64 batches) {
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
  add(choice.tiles_n, FIRST_N, choice.tiling.n);
  add(strips, FIRST_M, height * choice.tiling.m);
  add(batches, BATCH, 1);
  add(choice.splits, SPLIT, 1);
  return tasks;
}

// Whether tiled/streams.h can load both factors.
template <int ARRAYS, class Factors>
bool can_stream(const Product<ARRAYS, Factors>& product, int bytes) {
  if constexpr (std::is_same_v<Factors, Matrices>) {
    const auto fits = [&](Grain grain, i64 lines, i64 line_step, i64 depth_step) {
      const bool is_dense = grain.across ? lines == 1 || line_step == 1 : product.depth == 1 || depth_step == 1;
      return grain.vector * bytes == 16 || (bytes > 2 && is_dense);
    };
    return product.rows.rank == 1 && fits(product.a, product.rows.count, product.rows.strides[0].of[0], product.factors.a_step) &&
           fits(product.b, product.columns, product.column_step.of[1], product.factors.b_step);
  }
  return false;
}

template <int ARRAYS, class Factors>
void multiply_in_tiles(Call& call, const Product<ARRAYS, Factors>& product, u32 changed) {
  constexpr bool is_linear = std::is_same_v<Factors, Matrices>;
  const DeviceInfo& device = call.device_info();
  const int bytes = size_of(call.dtype);
  const i64 batches = product.batches.count, rows = product.rows.count, columns = product.columns;
  const bool is_nvidia = device.shared_bytes > MOST_FIXED_SHARED_BYTES;
  const bool streams = can_stream(product, bytes);
  u32 sizes = 0;
  for (int size = 0; size < TILE_SIZES; ++size) {
    const bool serves = streams || !is_linear || changed || keeps_tables(size, bytes);
    sizes |= (is_nvidia ? serves : size != SMALL_TILE) << size;
  }
  const TileChoice choice = choose_tiles(device, sizes, bytes, batches, rows, columns, product.depth);
  const Tiling& tiling = choice.tiling;

  // A processor has one block's shared memory and 1 KB, and takes 1 KB more for each block.
  const i64 each = divide_up(batches * choice.tiles_m * choice.tiles_n * choice.splits, device.processors);
  const int room = (device.shared_bytes + 1024) / int(std::min<i64>(each, tiling.resident)) - 1024;
  int stages = int(std::min<i64>(tiling.most_stages, choice.steps + 1));
  while (stages > 2 && shared_bytes_of(tiling, bytes, is_linear, stages) > room) --stages;
  const int shared_bytes = is_nvidia ? shared_bytes_of(tiling, bytes, is_linear, stages) : 0;

  TiledProduct<ARRAYS, Factors> layout = {0,
                                          product,
                                          choice.swapped,
                                          streams,
                                          stages,
                                          i32(choice.splits),
                                          i32(choice.steps),
                                          {},
                                          extent_of(product.epilogue.across ? rows : columns),
                                          extent_of(rows * columns)};
  order_tasks(choice, batches).fill(layout.tasks);
  const i64 elements = batches * rows * columns;
  Buffer partials = {};
  if (choice.splits > 1)
    partials = call.workspace(choice.splits * elements * size_of(acc_of(call.dtype)));

  constexpr const char* kKernels[TILE_SIZES] = {"large_tiles", "small_tiles", "thin_tiles"};
  const int threads = tiling.warps_m * tiling.warps_n * tiling.warps_k * device.warp;
  call.launch_blocks(kKernels[choice.size], layout.tasks.count, threads, layout, &partials,
                     shared_bytes);
  if (choice.splits > 1)
    call.launch_blocks("splits", divide_up(elements, SPLITS_THREADS), SPLITS_THREADS, layout,
                       &partials);
}

}  // namespace kw
