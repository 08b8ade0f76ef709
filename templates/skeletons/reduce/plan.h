// Chooses a reduction's kernel, thread groups and splits. `along` is a row reduction, in which the
// fastest axis is reduced, and `across` a column reduction, in which it is kept.
#pragma once

#include <numeric>

#include "lib/reduce/plan.h"

namespace kw {

#include "reduce/layout.h"

// What the tool tells the plan of an op.
struct ReduceFacts {
  int state_bytes;  // room for a state, or 0 if the terms are numbers
  int has_index;    // a term uses its index, which is its place in `reduced`
};

template <int ARRAYS>
class ReducePlan {
 public:
  ReducePlan(Call& call, ReduceFacts facts, const Loop<ARRAYS>& kept, const Loop<ARRAYS>& reduced)
      : call_(call), facts_(facts), inputs_(first_output(call)), kept_(kept), reduced_(reduced) {
    layout_.results = kept.count();
    layout_.terms = reduced.count();
    layout_.leftover = 0;
  }

  void launch() {
    const bool across = pace(kept_.axes[0], 0) < pace(reduced_.axes[0], 0);
    if (call_.on_cpu())
      on_cpu(across);
    else if (across)
      on_gpu_across();
    else
      on_gpu_along();
  }

 private:
  // The split does not depend on the number of threads, so neither do the result's bits.
  void on_cpu(bool across) {
    constexpr i64 kTaskElements = 1 << 16, kMostTerms = 1024, kMostSplits = 1 << 12,
                  kShortLine = 16, kFewestLines = 8;
    const i64 terms = layout_.terms;
    // A few columns would leave most SIMD lanes idle.
    if (const i64 width = kept_.count(); across && width > 0 && width < 2 * PANEL_LANES)
      fold_lines(std::lcm<i64>(width, width > 8 ? PANEL_LANES : 4 * PANEL_LANES) / width);
    across |= reduced_.axes[0].size <= 256;  // each line along has a fixed cost
    if (across && terms > 0 && kept_.count() >= kFewestLines) {
      const PanelPlan panels(kept_, reduced_.axes[0].size, 1);
      layout_.groups = i32(panels.lines);
      layout_.group_shift = panels.task_shift(reduced_.count());
      const i64 most_terms = std::max<i64>(kMostTerms / (facts_.state_bytes ? 2 : 1),
                                           kTaskElements / 4 / panels.lines);
      return launch_split("across", divide_up(panels.tiles, 1 << layout_.group_shift), panels.steps,
                          divide_up(reduced_.count(), most_terms));
    }
    // A long strided line is better than a short contiguous one.
    for (int i = 1; i < reduced_.rank && !facts_.has_index; ++i)
      if (reduced_.axes[0].size < std::min(kShortLine, reduced_.axes[i].size))
        std::swap(reduced_.axes[0], reduced_.axes[i]);
    layout_.groups = i32(divide_up(kTaskElements / 4, std::max(terms, kShortLine)));
    launch_split("along", divide_up(layout_.results, layout_.groups), REDUCE_SPAN,
                 std::min(terms / kTaskElements, kMostSplits));
  }

  void on_gpu_along() {
    const int vector = vector_length(call_, (1u << inputs_) - 1);
    const auto line = reduced_.axes[0];
    Loop<ARRAYS> outer = kept_;
    for (int i = 1; i < reduced_.rank; ++i) outer.add(reduced_.axes[i]);
    const bool aligned = is_aligned(line, outer, vector);
    // `line` spends least on addresses, and states have few instructions to spare.
    const bool prefers_line = facts_.state_bytes && reduced_.rank == 1 && line.size >= 32 * vector;
    bool is_line =
        (!aligned || prefers_line) && line.size >= (reduced_.rank == 1 ? 4 : 32) * vector;
    for (int k = 0; k < inputs_; ++k) is_line &= !array_of(call_, k).given || line.step.of[k] == 1;
    if (is_line &= reduced_.rank == 1 || !facts_.has_index) {
      kept_ = outer;
      reduced_.rank = 1;
    }
    const int per_load = aligned || is_line ? vector : 1,
              batch = per_load > 1 ? REDUCE_VECTORS : REDUCE_SINGLES;
    const i64 loads = divide_up(reduced_.count(), per_load);
    const bool has_few = kept_.count() < 16 * call_.device_info().processors;
    // Merging a state across lanes costs as much as a few batches, so it takes fewer lanes, as long
    // as they fill the device.
    i64 lanes = divide_up(loads, batch);
    if (facts_.state_bytes) {
      const i64 to_fill = 1024 * call_.device_info().processors / std::max<i64>(kept_.count(), 1);
      lanes = std::min(lanes, std::max({lanes / 8, to_fill, i64{4}}));
    }
    const int group_size =
        loads >= REDUCE_THREADS * (has_few ? 1 : (facts_.state_bytes ? 8 : 4) * batch)
            ? REDUCE_THREADS
            : power_up_to(std::max<i64>(lanes, is_line ? 4 : 1), call_.device_info().warp);
    set_group_size(group_size);
    launch_filling(is_line   ? "line"
                   : aligned ? "along"
                             : "along_single",
                   divide_up(kept_.count(), layout_.groups), group_size * batch * per_load, 32,
                   kLongestChain);
  }

  void on_gpu_across() {
    const bool has_states = facts_.state_bytes > 0;
    const int vector =
        std::min(vector_length(call_, (1u << inputs_) - 1), has_states ? int{REDUCE_STATES} : 8);
    bool folds = !has_aligned_results(vector);
    for (int k = 0; k < inputs_; ++k)
      folds &= !array_of(call_, k).given ||
               has_aligned_lines(call_, k, kept_.axes[0], Loop<ARRAYS>(), vector);
    if (folds) fold_lines(vector / std::gcd<i64>(kept_.axes[0].size, vector));
    const bool aligned = has_aligned_results(vector);
    const int per_load = aligned ? vector : 1,
              batch = aligned && !has_states ? REDUCE_VECTORS : REDUCE_SINGLES;
    const i64 loads = kept_.count() / per_load;
    set_group_size(power_up_to(divide_up(reduced_.count(), (loads >> 15 ? 16 : 4) * batch),
                               REDUCE_THREADS / power_up_to(loads, 32)));
    launch_filling(aligned ? "across" : "across_single", divide_up(loads, layout_.groups),
                   batch << layout_.group_shift, 12, kLongestChain / batch);
  }

  bool is_aligned(const typename Loop<ARRAYS>::Axis& line, const Loop<ARRAYS>& outer,
                  int vector) const {
    bool aligned = line.size % vector == 0;
    for (int k = 0; k < inputs_; ++k) aligned &= has_aligned_lines(call_, k, line, outer, vector);
    return aligned;
  }

  bool has_aligned_results(int vector) const {
    Loop<ARRAYS> outer = kept_;
    const auto line = outer.take(0);
    for (int i = 0; i < reduced_.rank && reduced_.count() > 1; ++i) outer.add(reduced_.axes[i]);
    return is_aligned(line, outer, vector);
  }

  // Lets a column reduction of odd width use vectors, by viewing a dense [n, width] matrix as [n /
  // fold, width * fold]. The merge kernel adds the `fold` partials of each column. The last n %
  // fold rows are `leftover`.
  void fold_lines(i64 fold) {
    auto &line = kept_.axes[0], &terms = reduced_.axes[0];
    bool can = kept_.rank == 1 && reduced_.rank == 1 && terms.size >= 16 * fold;
    for (int k = 0; k < inputs_; ++k)
      can &= !array_of(call_, k).given || terms.step.of[k] == line.size * line.step.of[k];
    if (!can || facts_.state_bytes || facts_.has_index) return;
    layout_.leftover = terms.size % fold * line.size;
    line.size *= fold;
    terms.size /= fold;
    for (i64& step : terms.step.of) step *= fold;
  }

  void set_group_size(int group_size) {
    layout_.group_shift = ceiling_log2(group_size);
    layout_.groups = REDUCE_THREADS / group_size;
  }

  // Launches with enough splits to give each SM `blocks_each` blocks, and to keep each thread's
  // chain of roundings to `most_steps`.
  void launch_filling(const char* kernel, i64 tiles, i64 step, i64 blocks_each, i64 most_steps) {
    constexpr i64 kFewestSteps = 2;
    if (facts_.state_bytes) blocks_each /= 2;  // merging states costs more
    const i64 processors = call_.device_info().processors,
              steps = divide_up(reduced_.count(), step);
    const i64 to_fill = tiles >= 4 * processors
                            ? 1
                            : std::min(blocks_each * processors / tiles, steps / kFewestSteps);
    launch_split(kernel, tiles, step, std::max(to_fill, divide_up(steps, most_steps)));
  }

  // Splits `reduced` into about `wanted` parts of whole steps.
  void launch_split(const char* kernel, i64 tiles, i64 step, i64 wanted) {
    kept_.fill(layout_.kept);
    reduced_.fill(layout_.reduced);
    const i64 steps = std::max<i64>(divide_up(reduced_.count(), step), 1);
    layout_.split_terms = divide_up(steps, std::max<i64>(wanted, 1)) * step;
    const i64 splits = divide_up(steps * step, layout_.split_terms), results = layout_.results;
    layout_.splits = extent_of(splits);
    const i64 parts = layout_.parts = splits * (kept_.count() / results);
    const int threads = call_.on_cpu() ? 1 : REDUCE_THREADS;
    const i64 bytes = std::max(facts_.state_bytes, kMostCopies * size_of(acc_of(call_.dtype)));
    const Buffer partials = parts == 1 ? Buffer{} : call_.workspace(parts * results * bytes);
    call_.launch_blocks(kernel, tiles * splits, threads, layout_, &partials);
    if (parts == 1) return;
    if (call_.on_cpu())
      layout_.groups = REDUCE_SPAN;
    else
      set_group_size(power_up_to(divide_up(parts, REDUCE_SINGLES),
                                 REDUCE_THREADS / power_up_to(results / 128, 32)));
    call_.launch_blocks("merge", divide_up(results, layout_.groups), threads, layout_, &partials);
  }

  static constexpr int kLongestChain = 128;  // of merges into one total of a GPU's thread
  static constexpr int kMostCopies = 2;      // of a total: see lib/reduce/total.h
  Call& call_;
  const ReduceFacts facts_;
  const int inputs_;
  Loop<ARRAYS> kept_, reduced_;
  ReduceLayout<ARRAYS> layout_;
};

template <int ARRAYS>
void plan_reduce_with(Call& call, ReduceFacts facts) {
  // With an axis parameter a result has the other axes in order; without, the ones that it names.
  const int first_result = first_output(call);
  const Argument* chosen = axis_argument(call);
  Loop<ARRAYS> all = loop_over<ARRAYS>(call, 0, chosen ? first_result : ARRAYS);
  for (int k = first_result; k < ARRAYS && chosen; ++k) read_kept_steps(call, k, chosen->axes, all);
  Loop<ARRAYS> kept, reduced;
  for (int i = 0; i < all.rank; ++i) {
    const auto& axis = all.axes[i];
    const bool is_reduced =
        chosen ? chosen->axes.has(i) : axis.step.of[first_result] == 0 && axis.size != 1;
    (is_reduced ? reduced : kept).add(axis);
  }
  kept.simplify(0);
  if (facts.has_index)
    join_in_order(reduced);
  else
    reduced.simplify(0);
  ReducePlan<ARRAYS>(call, facts, kept, reduced).launch();
}

template <int ARRAYS, int STATE_BYTES, int HAS_INDEX>
void plan_reduce(Call& call) {
  plan_reduce_with<ARRAYS>(call, {STATE_BYTES, HAS_INDEX});
}

}  // namespace kw
