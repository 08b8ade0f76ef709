// Divides a product among the CPU's threads.
#pragma once

#include <string_view>

#include "gemm/windows.plan.h"

namespace kw {

#include "gemm/cpu.h"

// The width of the kernels' vectors, unless the compiler's flags have widened them.
inline int simd_bytes(const Call& call) {
  const std::string_view level = call.device_info().architecture;
  return level == "avx512" ? 64 : level == "avx2" ? 32 : 16;
}

template <int ARRAYS, class Operands>
Spacing spacing_of(const Product<ARRAYS, Operands>& product, int operand) {
  if constexpr (Operands::CHANGED != 0) {
    if (Operands::CHANGED >> operand & 1 && (operand == 0 ? product.a : product.b).mn_major)
      return {product.operands.line_periods[operand], product.size_k, true};
  }
  return {operand == 0 ? product.rows.extents[0].size : product.columns, product.size_k,
          (operand == 0 ? product.a : product.b).mn_major};
}

template <int ARRAYS>
Spacing spacing_of(const Product<ARRAYS, Windows>& product, int operand) {
  const Windows& windows = product.operands;
  const i64 channels = windows.channels.size, channel_step = windows.weight_channel_step;
  const i64 period = windows.channels_fastest ? channels : windows.axes[0].taps.size;
  if (operand == 0) {
    const i64 line = windows.axes[0].windows.size;
    return {line, period, line > period && (product.a.mn_major || period < 8)};
  }
  const bool is_even = channels == 1 ? has_even_taps(windows, 1)
                       : windows.channels_fastest
                           ? has_even_taps(windows, channels * channel_step)
                           : has_even_taps(windows, 1) && channel_step == count_taps(windows);
  return {product.columns, is_even ? product.size_k : period, false};
}

// Chooses the block sizes and the split-K with which the threads finish soonest, by a cost model.
class CpuDivider {
 public:
  struct Choice {
    Division tall, wide;
    i64 splits, tasks;
    double task_cost, cost;
  };

  // Costs are in multiply-adds. It is not worth giving a thread less than this.
  static constexpr double kLeastWork = 300e3;

  i64 batches, tall, wide, size_k;
  i64 most_tall, most_wide, wide_unit, fewest_splits;

  Choice choose(i64 processors) const {
    const i64 fewest = divide_up(wide, most_wide);
    Choice best = estimate(1, fewest, fewest_splits, 1);
    const i64 threads = i64(std::min(best.cost / kLeastWork, double(processors)));
    if (threads <= 1) return best;
    for (i64 splits = fewest_splits;
         splits == fewest_splits || splits <= std::min(threads, size_k / 256); splits *= 2) {
      for (i64 across = fewest; across <= fewest * threads; across *= 2) {
        const i64 others = batches * splits * across;
        const i64 rounds = divide_up(others * divide_up(tall, most_tall), threads);
        for (i64 more : {0, 1}) {
          const i64 down = std::max<i64>((rounds + more) * threads / others, 1);
          const Choice choice = estimate(down, across, splits, threads);
          if (choice.cost < best.cost) best = choice;
        }
      }
    }
    return best;
  }

 private:
  static Division divided(i64 size, i64 blocks, i64 unit, i64 most) {
    const i64 block = std::min(divide_up(divide_up(size, blocks), unit) * unit, most);
    return {size, divide_up(size, block), i32(block)};
  }

  Choice estimate(i64 down, i64 across, i64 splits, i64 threads) const {
    const i64 least = divide_up(tall, most_tall);
    Choice choice = {divided(tall, std::max(down, least), CPU_MR, most_tall),
                     divided(wide, across, wide_unit, most_wide),
                     splits,
                     0,
                     0,
                     0};
    choice.tasks = batches * splits * choice.tall.blocks * choice.wide.blocks;
    const double m = std::min<i64>(choice.tall.block, tall);
    const double n = std::min<i64>(choice.wide.block, wide);
    // At each k a task multiplies, reads both operands, and starts on another line of memory.
    const double step = m * n + 16 * m + 32 * n + (n < wide ? 2048 : 0);
    choice.task_cost = step * double(size_k / splits) + m * (16 * n + 400) + 2000;
    choice.cost = choice.task_cost * double(divide_up(choice.tasks, threads));
    if (splits > 1)
      choice.cost += kLeastWork + 64.0 * splits * batches * wide * divide_up(tall, threads);
    return choice;
  }
};

// Whether the products are many, and each has less work than it takes to start a block.
template <int ARRAYS, class Operands>
bool is_stack(const Product<ARRAYS, Operands>& product) {
  const i64 m = product.rows.count, n = product.columns, k = product.size_k;
  return product.batches.extents[0].size >= 16 && std::max({m, n, k}) <= CPU_STACK_TERMS &&
         m * n <= CPU_STACK_RESULTS && n * k <= CPU_STACK_TERMS && (m + n) * k <= 256;
}

template <int ARRAYS, class Operands>
void multiply_on_cpu(Call& call, const Product<ARRAYS, Operands>& product) {
  PackedProduct<ARRAYS, Operands> layout;
  layout.product = product;
  if (std::is_same_v<Operands, Matrices> && is_stack(product)) {
    layout.tasks_in_block = 16 * CPU_STACK_LANES;
    const i64 blocks = divide_up(product.batches.count, layout.tasks_in_block);
    return call.launch_blocks("stack", blocks, 1, layout);
  }
  for (int operand : {0, 1}) layout.spacing[operand] = spacing_of(product, operand);
  const int side = layout.wide_operand = product.epilogue.mn_major ? 0 : 1;
  const i64 lines[] = {product.rows.count, product.columns};
  const i64 wide = lines[side], tall = lines[1 - side], size_k = product.size_k;
  const bool wide_is_mn_major = layout.spacing[side].mn_major;

  // The dot-product kernel saves transposing the wide operand when there are few tall lines, and
  // idle lanes when there are few wide ones.
  layout.uses_dots = (!wide_is_mn_major && tall <= 24 && size_k >= std::max<i64>(12 * tall, 32)) ||
                     (!layout.spacing[1 - side].mn_major && wide < 8 && size_k >= 64);
  const int size = size_of(acc_of(call.dtype));
  // With few tall lines the product is memory-bound, and a short chunk reads memory as a few long
  // streams, which is fastest.
  const i64 max_kc = layout.uses_dots                               ? 4 * CPU_MAX_KC / size
                     : !wide_is_mn_major || tall > 48 || wide <= 64 ? 256
                     : tall > CPU_MR                                ? 64
                                                                    : 16;
  const i64 chunks = std::max<i64>(divide_up(size_k, max_kc), 1);
  layout.chunk = i32(std::max<i64>(divide_up(size_k, chunks * CPU_K_UNIT), 1) * CPU_K_UNIT);

  // With up to a few hundred tall lines, the wait for the wide operand is a good part of the time.
  // Its next chunk is then prefetched, and shares L2 with the panels.
  layout.prefetches = !layout.uses_dots && tall > CPU_MR && tall <= 512 && wide * size_k >= 1 << 17;
  const i64 panel_bytes = CPU_PANEL_BYTES >> layout.prefetches;
  const i64 most_wide = std::min<i64>(panel_bytes / size / layout.chunk, 1024) & -CPU_WIDE_UNIT;
  const i64 width = std::min(most_wide, divide_up(wide, CPU_WIDE_UNIT) * CPU_WIDE_UNIT);
  const i64 most_tall =
      CPU_SUM_BYTES / size / Operands::PRODUCTS / width / CPU_MR * CPU_MR + CPU_MR;
  // Each chunk has its own accumulators, so a split may be longer than longest_sum().
  const CpuDivider divider = {product.batches.count,
                              tall,
                              wide,
                              size_k,
                              most_tall,
                              most_wide,
                              layout.uses_dots ? 16 : CPU_WIDE_UNIT,
                              divide_up(std::max<i64>(size_k, 1), 16 * longest_sum(call))};
  const CpuDivider::Choice choice = divider.choose(call.device_info().processors);
  layout.tall = choice.tall;
  layout.wide = choice.wide;
  layout.splits = choice.splits;
  layout.tasks = choice.tasks;
  layout.tasks_in_block = i64(CpuDivider::kLeastWork / 2 / choice.task_cost) + 1;

  const i64 all_tall = product.batches.count * tall;
  const i64 sums = all_tall * Operands::PRODUCTS * wide;
  const Buffer partials =
      layout.splits > 1 ? call.workspace(layout.splits * sums * size) : Buffer{};
  call.launch_blocks("packed", divide_up(layout.tasks, layout.tasks_in_block), 1, layout,
                     &partials);
  if (layout.splits > 1) call.launch_blocks("join", all_tall, 1, layout, &partials);
}

}  // namespace kw
