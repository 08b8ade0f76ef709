// Chooses a streamed kernel's tile, and its splits of K.
#pragma once

#include <cmath>
#include <utility>

#include "gemm/streamed/sides.plan.h"
#include "gemm/tiled.plan.h"

namespace kw::streamed {

struct Choice {
  int shape;
  Tiling tiling;
  i64 tiles_m, tiles_n, splits, steps, blocks;
  double cycles;
};

template <int ARRAYS, class Operands>
class Plan {
 public:
  Plan(Call& call, const Product<ARRAYS, Operands>& product)
      : call_(call), product_(product), sides_(call, product, layout_) {
    if (!sides_.fits || Operands::CHANGED != 0 || product.size_k == 0) return;
    const int bytes = size_of(call.dtype);
    const bool is_whole =
        std::min(layout_.sides[0].order.vector, layout_.sides[1].order.vector) * bytes == 16;
    const int end = bytes == 2 ? ALL_SHAPES : bytes == 4 ? MEDIUM_STREAM : TINY_STREAM;
    for (int shape = LARGE_STREAM; shape < end; ++shape) {
      const Tiling tiling = streamed_tiling(shape, bytes);
      if (is_whole || takes_any_vectors(tiling)) consider(shape, tiling);
    }
  }

  double cycles() const { return best_ ? best_->cycles + sides_.staging_cycles : HUGE_VAL; }

  void launch() {
    constexpr i64 kMostHeight = 8;
    constexpr const char* kKernels[] = {"large_streams", "small_streams",  "thin_streams",
                                        "tiny_streams",  "medium_streams", "little_streams"};
    const Choice& choice = *best_;
    const Tiling& tiling = choice.tiling;
    const i64 strips = divide_up(choice.tiles_m, kMostHeight);
    layout_.height = extent_of(divide_up(choice.tiles_m, strips));
    layout_.across = extent_of(choice.tiles_n);
    layout_.strips = extent_of(strips), layout_.splits = extent_of(choice.splits);
    layout_.split_k = i32(choice.steps * tiling.k);
    layout_.stages = stages_for(choice);
    layout_.results = result_lines(call_, product_, choice.splits);
    layout_.product = product_;
    const Buffer partials = partials_for(call_, layout_.results, Operands::PRODUCTS);
    sides_.make_copies();
    call_.launch_blocks(kKernels[choice.shape - LARGE_STREAM],
                        choice.blocks / choice.tiles_m * strips * layout_.height.size,
                        tiling.warps_m * tiling.warps_n * tiling.warps_k * 32, layout_, &partials,
                        working_bytes(tiling, size_of(call_.dtype), layout_.stages));
    if (choice.splits > 1) merge(call_, product_, layout_.results, partials);
  }

 private:
  // K is split as far as it must be to shorten the sums, or so as to fill some waves.
  void consider(int shape, const Tiling& tiling) {
    constexpr i64 kMostSplits = 256;
    Choice choice = {shape, tiling, divide_up(layout_.sides[0].lines, tiling.m),
                     divide_up(layout_.sides[1].lines, tiling.n / Operands::PRODUCTS)};
    if (double(choice.tiles_m) * choice.tiles_n * product_.batches.count > kMost / kMostSplits)
      return;
    const i64 tiles = choice.tiles_m * choice.tiles_n * product_.batches.count;
    const i64 all_steps = divide_up(layout_.size_k, tiling.k);
    const i64 needed = divide_up(layout_.size_k, longest_sum(call_) * tiling.warps_k);
    const bool may_split = needed <= kMostSplits && can_split(product_);
    if (needed > 1 && !may_split) return;
    for (i64 waves = 0, last = 0; waves <= 2 * tiling.resident; ++waves) {
      const i64 filling = waves * call_.device_info().processors / tiles;
      const i64 wanted = std::max(needed, std::min({filling, all_steps, kMostSplits}));
      if (wanted == std::exchange(last, wanted)) continue;
      choice.steps = divide_up(all_steps, wanted);
      choice.splits = divide_up(all_steps, choice.steps);
      choice.blocks = tiles * choice.splits;
      choice.cycles = cycles_of(choice);
      if (!best_ || choice.cycles < best_->cycles) best_ = choice;
      if (!may_split || best_->cycles < kLaunchCycles + kMergeCycles + 2000) return;
    }
  }

  // As many as fit, but three if fewer blocks then do. An SM has one block's shared memory and 1
  // KB, and takes 1 KB more for each.
  int stages_for(const Choice& choice) const {
    const DeviceInfo& device = call_.device_info();
    const i64 sharing =
        std::min<i64>(divide_up(choice.blocks, device.processors), choice.tiling.resident);
    const i64 room = (device.shared_bytes + 1024) / sharing - 1024;
    const i64 fitting = room / stage_bytes(choice.tiling, size_of(call_.dtype));
    const i64 wanted = std::min<i64>(choice.steps + 1, choice.tiling.most_stages);
    return int(std::min(std::max<i64>(fitting, 3), wanted));
  }

  // Fitted to times on an H200. Other GPUs are taken to be in proportion.
  double cycles_of(const Choice& choice) const {
    struct Costs {
      double step, fixed;  // the second is for starting and finishing a tile
    };
    // By the size of an element and the shape: the time of a wave, in which blocks wait for memory
    // together; and what each block adds, if they keep the SM busy.
    constexpr Costs kCosts[3][ALL_SHAPES - LARGE_STREAM][2] = {
        {{{557, 8730}, {510, 3790}},
         {{525, 4180}, {379, 1360}},
         {{470, 2250}, {463, 1700}},
         {{357, 1530}, {385, 1010}},
         {{671, 5640}, {299, 1800}},
         {{227, 3390}, {351, 1600}}},
        {{{1580, 9030}, {1400, 3580}},
         {{1130, 2360}, {776, 680}},
         {{2000, 1500}, {1250, 900}},
         {{1500, 241}, {803, 436}}},
        {{{2020, 9000}, {2020, 9000}}, {{900, 3000}, {816, 1900}}, {{730, 1200}, {470, 600}}},
    };
    constexpr double kBytesPerCycle = 37, kLooseBytesPerCycle = 24;
    const int bytes = size_of(call_.dtype), processors = call_.device_info().processors;
    const Tiling& tiling = choice.tiling;
    double loose = 0;  // for the operands that do not come in whole vectors
    for (int side : {0, 1}) {
      const int vector = layout_.sides[side].order.vector;
      if (vector * bytes < 16)
        loose +=
            (side ? tiling.n : tiling.m) * tiling.k * (vector > 1 ? 2 : 4) / kLooseBytesPerCycle;
    }
    const auto& [alone, together] = kCosts[bytes / 4][choice.shape - LARGE_STREAM];
    const i64 each = divide_up(choice.blocks, processors), waves = divide_up(each, tiling.resident);
    const double working =
        std::max(waves * (choice.steps * (alone.step + loose) + alone.fixed),
                 each * (choice.steps * (together.step + loose) + together.fixed));
    const double moving = bytes_moved(call_, product_) / processors / kBytesPerCycle;
    return kLaunchCycles + std::sqrt(working * working + moving * moving) +
           cycles_to_merge(call_, product_, choice.splits);
  }

  Call& call_;
  const Product<ARRAYS, Operands>& product_;
  StreamedProduct<ARRAYS, Operands> layout_;
  Sides<ARRAYS, Operands> sides_;
  std::optional<Choice> best_;
};

}  // namespace kw::streamed
