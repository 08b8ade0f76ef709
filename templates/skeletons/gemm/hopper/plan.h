// Chooses the tile of a product on sm_90a, or leaves the product to the portable kernels.
#pragma once

#include <optional>

#include "gemm/hopper/maps.plan.h"

namespace kw::hopper {

struct Tile {
  const char* kernel;
  int rows, columns, cluster, groups;
};

template <class Shape>
constexpr Tile tile(const char* kernel) {
  return {kernel, Shape::ROWS, Shape::COLUMNS, Shape::CLUSTER, Shape::GROUPS};
}

constexpr Tile kTiles[] = {tile<WideTile>("hopper_wide"), tile<SquareTile>("hopper_square"),
                           tile<SmallTile>("hopper_small"), tile<NarrowTile>("hopper_narrow")};

// A model of a processor's cycles, fitted to timings on an H100.
constexpr double kBoxCycles = 128;     // to multiply one box by another
constexpr double kFetchCycles = 60;    // what each box from the L2 cache adds to that
constexpr double kPatchCycles = 1200;  // of the epilogue
constexpr double kStoreCycles = 400;   // the same, if it stores boxes
constexpr double kSlowCycles = 1000;   // what an exponential for each element adds
constexpr double kPortableRate = 600;  // multiply-adds in a cycle of the portable kernels

template <class Operands>
double portable_start(const Operands&) {
  return 10000;
}
inline double portable_start(const Windows&) { return 25000; }

template <class Operands>
i64 line_of_windows(const Operands&) {
  return 1;
}
inline i64 line_of_windows(const Windows& windows) { return windows.axes[0].windows.size; }

// A way to cut a product into tiles.
struct Tiling {
  const Tile* tile;
  Sharing sharing;
  i64 halo, line, lines;  // rows are `lines` of `line`, each followed by `halo` that are dropped
  i64 down, across, count, steps;
  i64 stage_bytes;
  int products;
  bool stores_boxes;

  template <int ARRAYS, class Operands>
  Tiling(const Product<ARRAYS, Operands>& product, const Tile& tile, Sharing sharing,
         bool may_store_boxes)
      : tile(&tile),
        sharing(sharing),
        halo((sharing.taps - 1) * sharing.shift),
        line(halo ? line_of_windows(product.operands) : product.rows.extents[0].size),
        lines(product.rows.count / line),
        down(divide_up(lines * (line + halo), tile.rows - halo)),
        across(divide_up(product.columns * Operands::PRODUCTS, tile.columns)),
        count(product.batches.count * divide_up(down, tile.cluster) * across),
        steps(count_steps(product) / sharing.taps),
        stage_bytes((tile.rows + sharing.taps * tile.columns) * 128),
        products(Operands::PRODUCTS),
        stores_boxes(may_store_boxes && !halo && tile.columns > BOX) {}

  bool fits() const {
    constexpr i64 kLongest = (i64(1) << 30) - 1024;
    return (tile->groups == 1 || stores_boxes) && 3 * stage_bytes <= RING_BYTES &&
           std::max({count, lines * (line + halo), across * tile->columns, steps * BOX}) < kLongest;
  }

  double cycles(int processors, bool has_slow_epilogue) const {
    const double boxes = double(tile->rows + sharing.taps * tile->columns / tile->cluster) / BOX;
    const double patches = tile->rows * tile->columns / (BOX * BOX);
    const double step = patches * sharing.taps * kBoxCycles + boxes * kFetchCycles;
    const double epilogue = patches * ((stores_boxes ? kStoreCycles / products : kPatchCycles) +
                                       has_slow_epilogue * kSlowCycles / products);
    const double waves = double(divide_up(count, processors / tile->cluster));
    if (tile->groups == 2) return waves * (double(steps) * step + epilogue / 2);
    return waves * std::max(double(steps) * step, epilogue / 2) + epilogue;
  }
};

// Says whether the epilogue's steps fit in 32 bits.
template <int ARRAYS, class Operands>
bool place_rows(Placing<ARRAYS>& placing, const Product<ARRAYS, Operands>& product,
                const Tiling& tiling) {
  const Walk<ARRAYS>& rows = product.rows;
  placing.line = extent_of(tiling.line + tiling.halo);
  placing.used = i32(tiling.line);
  placing.lines = i32(tiling.lines);
  i64 bits = 0;
  const auto narrow = [&](i64 step) { return bits |= std::abs(step), i32(step); };
  for (int k = 2; k < ARRAYS; ++k) {
    placing.of_place[k] = narrow(rows.strides[0].of[k]);
    placing.of_line[k] = narrow(tiling.lines == 1 ? 0
                                : rows.rank == 1  ? rows.strides[0].of[k] * tiling.line
                                                  : rows.strides[1].of[k]);
    placing.of_column[k] = narrow(product.column_step.of[k]);
  }
  return bits >> 31 == 0;
}

template <int ARRAYS, class Operands>
bool launch(Call& call, const Product<ARRAYS, Operands>& product, const Tiling& tiling) {
  const Tile& tile = *tiling.tile;
  HopperProduct<ARRAYS, Operands> layout;
  if (!place_rows(layout.placing, product, tiling)) return false;
  layout.operands = product.operands;
  layout.sharing = tiling.sharing;
  layout.stage_bytes = i32(tiling.stage_bytes);
  layout.stages = RING_BYTES / layout.stage_bytes;
  layout.steps = i32(tiling.steps);
  layout.tile_rows = i32(tile.rows - tiling.halo);
  layout.columns = i32(product.columns);
  layout.a_order = product.a;
  layout.b_order = product.b;
  layout.order = product.epilogue;
  layout.repeats = 0;
  for (int k = 2; k < ARRAYS; ++k)
    layout.repeats |=
        u32((layout.order.mn_major ? layout.placing.of_place : layout.placing.of_column)[k] == 0)
        << k;
  layout.inner_batches = product.batches.extents[0];
  for (int i : {0, 1})
    layout.batch_steps[i] =
        i < product.batches.rank ? product.batches.strides[i] : Offsets<ARRAYS>{};
  layout.size_k = product.size_k;
  layout.a_row_step = product.rows.strides[0].of[0];
  layout.b_column_step = product.column_step.of[1];
  const TileGrid grid = {
      0, {u32(tiling.down), u32(tiling.across), u32(product.batches.count)}, u32(tiling.count)};
  layout.launch = {{}, grid, 0};
  if (tiling.stores_boxes) {
    const Buffer result = array_of(call, ARRAYS - 1).view.data;
    add_map(call, layout.launch, RESULT_MAP, boxes_in(result, result_of(product), 16));
  }
  map_factors(call, layout, product, {tile.rows, tile.columns / Operands::PRODUCTS / tile.cluster});

  KernelArguments arguments;
  call.add_operands(arguments);
  arguments.add(layout);
  const i32 clusters = std::min(i32(grid.count), call.device_info().processors / tile.cluster);
  call.launch_with(call.kernel(tile.kernel), {clusters * tile.cluster}, {HOPPER_THREADS},
                   HOPPER_SHARED_BYTES, arguments);
  return true;
}

// Launches the product, unless the device, the dtype or the shape calls for other kernels.
template <int ARRAYS, class Operands>
bool multiply(Call& call, const Product<ARRAYS, Operands>& given, bool has_slow_epilogue) {
  constexpr i64 kFewLines = 16;
  if (!is_half(call.dtype) || std::min(given.rows.count, given.columns) <= kFewLines ||
      given.size_k == 0 || given.size_k > longest_sum(call) ||
      !cuda::hopper_kernel(call, "hopper_staging").handle)
    return false;
  Product<ARRAYS, Operands> product = given;
  if (!fit_to_maps(product)) return false;

  const int processors = call.device_info().processors;
  const double work = double(given.batches.count * given.rows.count * given.columns) *
                      double(given.size_k) * Operands::PRODUCTS;
  double least = portable_start(given.operands) + work / (kPortableRate * processors);
  const bool may_store_boxes = is_storable(call, product);
  std::optional<Tiling> best;
  for (Sharing sharing : {Sharing{1, 0}, possible_sharing(product)}) {
    for (const Tile& tile : kTiles) {
      const Tiling tiling(product, tile, sharing, may_store_boxes);
      if (!tiling.fits() || tile.columns < BOX * Operands::PRODUCTS) continue;
      const double cycles = tiling.cycles(processors, has_slow_epilogue);
      if (cycles < least) least = cycles, best = tiling;
    }
  }
  return best && launch(call, product, *best);
}

}  // namespace kw::hopper
