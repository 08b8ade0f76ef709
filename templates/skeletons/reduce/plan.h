// Chooses how threads share a reduction, from which of its axes is the fastest.
#pragma once

#include "walk/plan.h"

namespace kw {

#include "reduce/layout.h"

// Splits each result's terms into about `wanted` parts of whole steps, and launches the kernel and,
// if there is more than one part, their merge.
template <int ARRAYS>
void launch_reduction(Call& call, ReduceLayout<ARRAYS>& layout, const char* kernel, i64 groups,
                      i64 step, i64 wanted) {
  const i64 steps = std::max<i64>(divide_up(layout.reduced.count, step), 1),
            results = layout.kept.count;
  layout.split_terms = divide_up(steps, std::max<i64>(wanted, 1)) * step;
  const i64 splits = divide_up(steps * step, layout.split_terms);
  layout.splits = extent_of(splits);
  const int threads = call.on_cpu() ? 1 : REDUCE_THREADS;
  const Buffer partials =
      splits == 1 ? Buffer{} : call.workspace(splits * results * size_of(acc_of(call.dtype)));
  call.launch_blocks(kernel, groups * splits, threads, layout, &partials);
  if (splits == 1) return;
  layout.teams = call.on_cpu() ? REDUCE_SPAN
                               : std::max(power_up_to(results, 8),
                                          REDUCE_THREADS / power_up_to(splits, REDUCE_THREADS));
  layout.team = std::max(REDUCE_THREADS / layout.teams, 1);
  call.launch_blocks("merge", divide_up(results, layout.teams), threads, layout, &partials);
}

// The split does not depend on the number of threads, so neither do the result's bits.
template <int ARRAYS>
void plan_reduce_on_cpu(Call& call, ReduceLayout<ARRAYS>& layout, bool across) {
  constexpr i64 kTaskElements = 1 << 16, kMostTerms = 1024, kMostSplits = 1 << 12;
  const i64 terms = layout.reduced.count;
  layout.teams = across ? REDUCE_SPAN : i32(divide_up(kTaskElements / 4, std::max<i64>(terms, 16)));
  const i64 groups = divide_up(layout.kept.count, layout.teams);
  if (across)
    launch_reduction(call, layout, "across", groups, 1, divide_up(terms, kMostTerms));
  else
    launch_reduction(call, layout, "along", groups, REDUCE_SPAN,
                     std::min(terms / kTaskElements, kMostSplits));
}

// Splits fill the device, and keep each thread's chain of roundings short.
inline i64 reduce_splits(const Call& call, i64 groups, i64 steps) {
  constexpr i64 kBlocksEach = 32, kFewestSteps = 2, kMostSteps = 128;
  const i64 processors = call.device_info().processors;
  const i64 to_fill = groups >= 4 * processors
                          ? 1
                          : std::min(kBlocksEach * processors / groups, steps / kFewestSteps);
  return std::max(to_fill, divide_up(steps, kMostSteps));
}

template <int ARRAYS>
void plan_reduce_on_gpu(Call& call, ReduceLayout<ARRAYS>& layout, bool across) {
  const int vector = vector_length(call);
  const i64 results = layout.kept.count, terms = layout.reduced.count;
  const Walk<ARRAYS>& inner = across ? layout.kept : layout.reduced;
  const bool has_runs = (inner.extents[0].size >= vector || (!across && inner.rank == 1)) &&
                        inner.strides[0].of[0] == 1;
  const int run = has_runs ? vector : 1;
  if (across) {
    const int lines = power_up_to(divide_up(terms, 4 * REDUCE_BATCH), REDUCE_THREADS);
    layout.teams = std::max(power_up_to(divide_up(results, run), 32), REDUCE_THREADS / lines);
    layout.team = REDUCE_THREADS / layout.teams;
  } else {
    const i64 runs = divide_up(terms, run);
    const bool fills_block =
        runs >=
        REDUCE_THREADS * (results < 16 * call.device_info().processors ? 1 : 2 * REDUCE_BATCH);
    layout.team = fills_block
                      ? REDUCE_THREADS
                      : power_up_to(std::max(divide_up(runs, REDUCE_BATCH), std::min<i64>(runs, 2)),
                                    call.device_info().warp);
    layout.teams = REDUCE_THREADS / layout.team;
  }
  const i64 groups = divide_up(results, i64(layout.teams) * (across ? run : 1));
  const i64 step = i64(layout.team) * REDUCE_BATCH * (across ? 1 : run);
  const char* kernel =
      across ? (has_runs ? "across" : "across_single") : (has_runs ? "along" : "along_single");
  launch_reduction(call, layout, kernel, groups, step,
                   reduce_splits(call, groups, divide_up(terms, step)));
}

template <int ARRAYS>
void plan_reduce(Call& call) {
  constexpr int kResult = ARRAYS - 1;
  // With an axis parameter the result has the other axes in order; without, the ones that it names.
  const Argument* chosen = axis_argument(call);
  const Loop<ARRAYS> all = loop_over<ARRAYS>(call, 0, chosen ? kResult : ARRAYS);
  const View& result = array_of(call, kResult).view;
  Loop<ARRAYS> kept, reduced;
  for (int i = 0; i < all.rank; ++i) {
    auto axis = all.axes[i];
    const bool is_reduced =
        chosen ? chosen->axes.has(i) : axis.step.of[kResult] == 0 && axis.size != 1;
    if (chosen && !is_reduced) {
      const int place = result.shape.size() == all.rank ? i : kept.rank;
      call.require(place < result.shape.size() && result.shape[place] == axis.size,
                   "its declaration gives a result that lacks the kept axes");
      axis.step.of[kResult] = result.strides[place];
    }
    (is_reduced ? reduced : kept).add(axis);
  }
  call.require(kept.count() == sizes::product(result.shape),
               "its declaration gives a result with more than the kept axes");
  kept.simplify(0);
  reduced.simplify(0);

  ReduceLayout<ARRAYS> layout;
  kept.fill(layout.kept);
  reduced.fill(layout.reduced);
  const auto &first_kept = kept.axes[0], &first_reduced = reduced.axes[0];
  bool across =
      u64(std::abs(first_kept.step.of[0])) - 1 < u64(std::abs(first_reduced.step.of[0])) - 1;
  if (!call.on_cpu()) return plan_reduce_on_gpu(call, layout, across);
  // The CPU's loops pay for each line, so a short one gives way to a long one with a stride.
  constexpr i64 kShortLine = 16;
  const i64 line = (across ? first_kept : first_reduced).size,
            other = (across ? first_reduced : first_kept).size;
  plan_reduce_on_cpu(call, layout, line < kShortLine && other > line ? !across : across);
}

}  // namespace kw
