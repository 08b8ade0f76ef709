// Chooses the tile of a product on sm_90a, or leaves the product to the streamed kernels.
#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "gemm/hopper/maps.plan.h"
#include "gemm/streamed/results.plan.h"

namespace kw::hopper {

struct Tile {
  const char* kernel;
  int rows, columns, cluster, groups;
  Widths (*widths)(bool, bool, int);
};

template <class Shape>
constexpr Tile tile(const char* kernel) {
  return {kernel, Shape::ROWS, Shape::COLUMNS, Shape::CLUSTER, Shape::GROUPS, Shape::widths};
}

constexpr Tile kTiles[] = {tile<PairedTile>("hopper_paired"), tile<WideTile>("hopper_wide"),
                           tile<SquareTile>("hopper_square"), tile<SmallTile>("hopper_small"),
                           tile<NarrowTile>("hopper_narrow")};

constexpr double kStartCycles = streamed::kLaunchCycles + 600, kLeastCycles = kStartCycles + 2000;

// A way to cut a product into tiles.
struct Cut {
  const Tile* tile;
  Sharing sharing;
  int epilogue;
  i64 halo, line, lines;  // rows are `lines` of `line`, each followed by `halo` that are dropped
  i64 down, steps;
  int width;  // the columns of the tile that are used, with both halves of pairs
  i64 across, splits, split_steps, count;
  i64 clusters;  // that are launched
  int stages, kept;
  double cycles;

  int stage_bytes() const { return (tile->rows + sharing.taps * width) * 128; }
};

template <int ARRAYS, class Operands>
class Plan {
 public:
  Plan(Call& call, const Product<ARRAYS, Operands>& product, bool has_slow_epilogue)
      : call_(call),
        product_(product),
        oriented_{product, product.epilogue.mn_major && Operands::PRODUCTS == 1 &&
                               !has_windows(product.operands)},
        has_slow_epilogue_(has_slow_epilogue),
        bytes_(streamed::bytes_moved(call, product)) {}

  // Says whether there is a cut that takes fewer cycles than these.
  bool choose(double cycles) {
    if (kIsConvolution && oriented_.order(0).mn_major) return false;
    least_ = cycles - staging_cycles();
    const int epilogue = epilogue_of(call_, oriented_);
    const Sharing shared = possible_sharing(product_);
    for (const Tile& tile : kTiles) {
      consider_tile({&tile, {1, 0}, tile.columns > BOX ? epilogue : PATCHES});
      if (shared.taps > 1) consider_tile({&tile, shared, PATCHES});
    }
    return best_.has_value();
  }

  // Gives false, and launches nothing, if the epilogue's steps do not fit in 32 bits.
  bool launch() {
    const Cut& cut = *best_;
    const Tile& tile = *cut.tile;
    HopperProduct<ARRAYS, Operands> layout = {};
    if (!place_rows(layout.placing)) return false;
    describe(layout);
    // A block's tiles share b if the blocks are a multiple of the tiles across, which come first.
    const i64 band = cut.kept == B_MAP ? 1 : cut.kept == A_MAP ? cut.down : 16;
    layout.launch.grid = tile_grid({cut.down, cut.across, product_.batches.count * cut.splits},
                                   tile.cluster, band, true);
    streamed::ResultLines<ARRAYS> results;
    Buffer partials = {};
    if (cut.splits > 1) {
      results = streamed::result_lines(call_, product_, cut.splits);
      partials = streamed::partials_for(call_, results, 1);
      layout.epilogue = PARTIALS, layout.pitch = results.pitch;
    } else if (cut.epilogue != PATCHES) {
      const Source result = oriented_.result();
      VectorLength vector(call_, ARRAYS - 1);
      for (int i : {1, 2, 3}) vector.divides(result.sides[i].step);
      layout.result_vector = vector.along(result.sides[0].size, 1);
      if (layout.result_vector == 8 && is_readable(call_, result))
        add_map(call_, layout.launch, RESULT_MAP,
                boxes_in(array_of(call_, ARRAYS - 1).view.data, result, 16));
    }
    const int box_rows[] = {tile.rows, layout.tile_columns / tile.cluster};
    if (!has_windows(product_.operands))
      map_matrices(call_, layout, oriented_, box_rows);
    else if constexpr (kIsConvolution)
      map_windows(call_, layout, product_, box_rows);

    KernelArguments arguments;
    call_.add_operands(arguments, &partials);
    arguments.add(layout);
    call_.overlap_next_launch();
    call_.launch_with(call_.kernel(tile.kernel), {i32(cut.clusters) * tile.cluster},
                      {HOPPER_THREADS}, HOPPER_SHARED_BYTES, arguments);
    if (cut.splits > 1) streamed::merge(call_, product_, results, partials);
    return true;
  }

 private:
  static constexpr bool kIsConvolution = std::is_same_v<Operands, Windows>;
  static constexpr i64 kLongest = (i64(1) << 30) - 1024;

  double staging_cycles() const {
    Source sources[] = {oriented_.matrix(0), oriented_.matrix(1)};
    if constexpr (kIsConvolution) {
      if (has_windows(product_.operands)) {
        sources[0] = source_of_x(call_, product_.operands, product_.batches.count);
        sources[1] = source_of_weight(call_, product_.operands);
      }
    }
    double cycles = 0;
    for (const Source& source : sources)
      if (!is_readable(call_, source)) cycles += cycles_to_stage(call_, source);
    return cycles;
  }

  // Tries each width that is the least for its number of tiles.
  void consider_tile(Cut cut) {
    const Tile& tile = *cut.tile;
    if (tile.columns == BOX ? !kIsConvolution : tile.groups > 1 && cut.epilogue == PATCHES) return;
    cut.halo = (cut.sharing.taps - 1) * cut.sharing.shift;
    cut.line = oriented_.swapped ? oriented_.rows() : product_.rows.extents[0].size;
    if constexpr (kIsConvolution)
      if (cut.halo) cut.line = product_.operands.axes[0].windows.size;
    cut.lines = oriented_.rows() / cut.line;
    cut.down = divide_up(cut.lines * (cut.line + cut.halo), tile.rows - cut.halo);
    cut.steps = count_steps(product_) / cut.sharing.taps;
    const i64 columns = oriented_.columns() * Operands::PRODUCTS;
    if (std::max({cut.lines * (cut.line + cut.halo), columns, cut.steps * BOX}) >= kLongest) return;
    const Widths widths =
        tile.widths(oriented_.order(0).mn_major, oriented_.order(1).mn_major, Operands::PRODUCTS);
    cut.across = 0;
    for (cut.width = widths.least; cut.width <= tile.columns; cut.width += widths.step) {
      const i64 across = divide_up(columns, cut.width);
      if (across == std::exchange(cut.across, across) && cut.width % BOX) continue;
      if (cut.width - BOX < columns && 3 * cut.stage_bytes() <= RING_BYTES) consider_splits(cut);
    }
  }

  // K is split only as far as that keeps to one wave, or shortens its sums.
  void consider_splits(Cut cut) {
    const i64 clusters = std::max(call_.device_info().processors / cut.tile->cluster, 1);
    const double tiles =
        double(product_.batches.count) * divide_up(cut.down, cut.tile->cluster) * cut.across;
    const bool can_split = Operands::PRODUCTS == 1 && cut.tile->columns > BOX && !cut.halo &&
                           !oriented_.epilogue().mn_major && streamed::can_split(product_);
    const i64 needed = divide_up(product_.size_k, longest_sum(call_));
    const i64 filling = std::min(i64(clusters / tiles), cut.steps / 4);
    for (i64 wanted : {needed, filling > needed ? filling : 0}) {
      if (wanted == 0 || (wanted > 1 && !can_split) || tiles * wanted >= kLongest) continue;
      // Past the end of K a matrix has zeros, but a window does not.
      cut.split_steps = divide_up(cut.steps, wanted);
      while (has_windows(product_.operands) && cut.steps % cut.split_steps) ++cut.split_steps;
      if (divide_up(cut.steps, cut.split_steps) < needed) continue;
      cut.splits = divide_up(cut.steps, cut.split_steps);
      cut.count = i64(tiles) * cut.splits;
      cut.clusters = std::min(cut.count, clusters);
      cut.stages = std::min<int>(RING_BYTES / cut.stage_bytes(), MOST_STAGES), cut.kept = -1;
      if (cut.count > clusters && cut.splits == 1) keep_operand(cut);
      cut.cycles = cycles_of(cut);
      if (cut.cycles < least_) least_ = cut.cycles, best_ = cut;
    }
  }

  // Keeps a small weight in shared memory from one tile to the next. Otherwise every SM would ask
  // the same few slices of L2 for it again and again.
  void keep_operand(Cut& cut) const {
    const int side = oriented_.swapped ? A_MAP : B_MAP;
    const i64 tiles = side == B_MAP ? cut.across : divide_up(cut.down, cut.tile->cluster);
    const i64 stages = cut.stages / cut.steps * cut.steps, clusters = cut.clusters / tiles * tiles;
    // With fewer blocks there may be more waves.
    bool is_shared = stages >= 3 && clusters > 0 &&
                     20 * divide_up(cut.count, clusters) <= 21 * divide_up(cut.count, cut.clusters);
    for (int i = 0; i < product_.batches.rank; ++i)
      is_shared &= product_.batches.strides[i].of[1] == 0;
    if (is_shared) cut.kept = side, cut.stages = int(stages), cut.clusters = clusters;
  }

  // Fitted to times on an H200. A step waits for the tensor cores, for one thread's instructions,
  // or for L2, which is slower when all SMs ask, and for lines that straddle its own.
  double cycles_of(const Cut& cut) const {
    constexpr double kBox = 136, kSlab = 19, kLeastStep = 230, kWindow = 80;
    constexpr double kLine = 1.5, kBusyLine = 1, kOddLine = 0.5, kBytesPerCycle = 19;
    // The epilogue's: for a tile, and for each box of it.
    constexpr double kTile = 1150, kStore = 640, kRagged = 1660, kPatch = 4200, kPartial = 1300;
    constexpr double kExponentials = 1000, kCutBox = 620;
    // A cluster is slower to start. But its fewer loads save power, which limits a long product.
    constexpr double kCluster = 450, kSavedEachStep = 1.3;
    const Tile& tile = *cut.tile;
    const int processors = call_.device_info().processors, slabs = tile.rows / BOX;
    const int taps = cut.sharing.taps;
    const bool is_windows = has_windows(product_.operands),
               is_ragged = product_.epilogue.vector < 8;
    const double lines = (cut.kept == A_MAP ? 0 : tile.rows) +
                         (cut.kept == B_MAP ? 0 : taps * cut.width / tile.cluster);
    const double busy = double(cut.clusters) * tile.cluster / processors;
    const bool is_odd = count_steps(product_) * BOX != product_.size_k;
    const double steps = double(cut.split_steps) *
                         std::max({slabs * (kBox * taps * cut.width / BOX + kSlab),
                                   kLeastStep + is_windows * kWindow,
                                   lines * (kLine + busy * (kBusyLine + is_odd * kOddLine))});
    const double box = cut.splits > 1            ? kPartial
                       : cut.epilogue == PATCHES ? kPatch * (1 + 2 * is_ragged)
                                                 : kStore + is_ragged * kRagged;
    const double boxes = double(divide_up(cut.width / Operands::PRODUCTS, BOX));
    const double epilogue = kTile + slabs * (boxes * (box + has_slow_epilogue_ * kExponentials) +
                                             (cut.width % BOX && cut.across > 1) * kCutBox);
    const double waves = double(divide_up(cut.count, cut.clusters));
    const double working =
        tile.groups == 2 ? waves * (steps + (epilogue + kTile) / 2)
                         : (waves - 1) * std::max(steps, (steps + epilogue) / 2) + steps + epilogue;
    const double moving = bytes_ / processors / kBytesPerCycle;
    const auto fourth = [](double x) { return x * x * x * x; };
    return kStartCycles +
           (tile.cluster > 1) * (kCluster - kSavedEachStep * waves * cut.split_steps) +
           std::sqrt(std::sqrt(fourth(working) + fourth(moving))) +
           streamed::cycles_to_merge(call_, product_, cut.splits);
  }

  bool place_rows(Placing<ARRAYS>& placing) const {
    const Cut& cut = *best_;
    const Walk<ARRAYS>& rows = product_.rows;
    placing.line = extent_of(cut.line + cut.halo);
    placing.used = i32(cut.line);
    placing.lines = i32(cut.lines);
    i64 bits = 0;
    const auto narrow = [&](i64 step) { return bits |= std::abs(step), i32(step); };
    for (int k = 2; k < ARRAYS; ++k) {
      placing.of_place[k] = narrow(oriented_.row_step().of[k]);
      placing.of_line[k] = narrow(cut.lines == 1   ? 0
                                  : rows.rank == 1 ? rows.strides[0].of[k] * cut.line
                                                   : rows.strides[1].of[k]);
      placing.of_column[k] = narrow(oriented_.column_step().of[k]);
    }
    return bits >> 31 == 0;
  }

  void describe(HopperProduct<ARRAYS, Operands>& layout) const {
    const Cut& cut = *best_;
    layout.operands = product_.operands;
    layout.sharing = cut.sharing;
    layout.stage_bytes = cut.stage_bytes();
    layout.stages = cut.stages, layout.kept = cut.kept;
    layout.split_steps = i32(cut.split_steps);
    layout.tile_rows = i32(cut.tile->rows - cut.halo);
    layout.tile_columns = cut.width / Operands::PRODUCTS;
    layout.columns = i32(oriented_.columns());
    layout.epilogue = cut.epilogue, layout.swapped = oriented_.swapped;
    layout.a_order = oriented_.order(0), layout.b_order = oriented_.order(1);
    layout.order = oriented_.epilogue();
    const bool goes_down = cut.epilogue == PATCHES && layout.order.mn_major;
    for (int k = 2; k < ARRAYS; ++k)
      layout.repeats |=
          u32((goes_down ? layout.placing.of_place : layout.placing.of_column)[k] == 0) << k;
    for (int i : {0, 1}) {
      const bool exists = i < product_.batches.rank;
      layout.batches[i] = exists ? product_.batches.extents[i] : extent_of(1);
      layout.batch_steps[i] = exists ? product_.batches.strides[i] : Offsets<ARRAYS>{};
    }
    layout.size_k = product_.size_k;
    layout.a_row_step = product_.rows.strides[0].of[0];
    layout.b_column_step = product_.column_step.of[1];
  }

  Call& call_;
  const Product<ARRAYS, Operands>& product_;
  const Oriented<ARRAYS, Operands> oriented_;
  const bool has_slow_epilogue_;
  const double bytes_;
  double least_;
  std::optional<Cut> best_;
};

// Launches the product, if the device has these kernels and they would take fewer cycles.
template <int ARRAYS, class Operands>
bool multiply(Call& call, const Product<ARRAYS, Operands>& given, bool has_slow_epilogue,
              double cycles) {
  // With so few lines, a loader's elements are used too seldom to be worth staging.
  if (Operands::CHANGED && std::min(given.rows.count, given.columns) <= 16) return false;
  if (!is_half(call.dtype) || cycles < kLeastCycles ||
      !cuda::hopper_kernel(call, "hopper_small").handle)
    return false;
  Product<ARRAYS, Operands> product = given;
  if (!fit_to_maps(product)) return false;
  Plan<ARRAYS, Operands> plan(call, product, has_slow_epilogue);
  return plan.choose(cycles) && plan.launch();
}

}  // namespace kw::hopper
