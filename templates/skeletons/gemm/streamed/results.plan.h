// Describes the results to the streamed kernels, and launches split-K's reduction.
#pragma once

#include <functional>
#include <numeric>

#include "gemm/product.h"

namespace kw::streamed {

#include "gemm/streamed/layout.h"

constexpr i64 kMost = i64(1) << 30;

template <int ARRAYS, class Operands>
bool has_narrow_results(const Product<ARRAYS, Operands>& product) {
  bool fits = product.rows.rank == 1 && product.batches.rank <= 2 &&
              std::max({product.rows.count, product.columns, product.batches.count}) < kMost;
  for (int k = 2; k < ARRAYS && fits; ++k)
    fits = std::abs(product.rows.strides[0].of[k]) * product.rows.count +
               std::abs(product.column_step.of[k]) * product.columns <
           2 * kMost;
  return fits;
}

template <int ARRAYS, class Operands>
ResultLines<ARRAYS> result_lines(const Call& call, const Product<ARRAYS, Operands>& product,
                                 i64 splits) {
  ResultLines<ARRAYS> results = {};
  const bool down = product.epilogue.mn_major;
  results.is_column_major = down;
  results.lines = i32(down ? product.columns : product.rows.count);
  results.places = i32(down ? product.rows.count : product.columns);
  results.piece = product.epilogue.vector;
  results.splits = i32(splits);
  results.pitch = i32(divide_up(results.places, 8) * 8);
  results.split_step = product.batches.count * results.lines * results.pitch;
  results.inner_batches = product.batches.extents[0];
  for (int i = 0; i < product.batches.rank; ++i)
    results.batch_steps[i] = product.batches.strides[i];
  for (int k = 2; k < ARRAYS; ++k) {
    results.line_steps[k] = i32((down ? product.column_step : product.rows.strides[0]).of[k]);
    results.place_steps[k] = i32((down ? product.rows.strides[0] : product.column_step).of[k]);
    const bool is_input = k < first_output(call) && !(Operands::LOADER_ONLY >> k & 1);
    results.varying |= u32((is_input || parameter_of(call, k).written) &&
                           parameter_of(call, k).read && results.line_steps[k] != 0 && splits == 1)
                       << k;
  }
  return results;
}

template <int ARRAYS>
Buffer partials_for(Call& call, const ResultLines<ARRAYS>& results, int products) {
  return results.splits == 1 ? Buffer{}
                             : call.workspace(results.splits * products * results.split_step *
                                              size_of(acc_of(call.dtype)));
}

template <int ARRAYS, class Operands>
void merge(Call& call, const Product<ARRAYS, Operands>& product, const ResultLines<ARRAYS>& results,
           const Buffer& partials) {
  const i64 runs = divide_up(results.places, 16 / size_of(acc_of(call.dtype)));
  const i32 threads = i32(product.batches.count * results.lines * runs);
  MergedProduct<ARRAYS, Operands> layout = {0,       extent_of(runs), extent_of(results.lines),
                                            threads, results,         product};
  call.overlap_next_launch();
  call.launch_blocks("merge", divide_up(threads, MERGE_THREADS), MERGE_THREADS, layout, &partials);
}

// Whether the merge can count its threads, and an index into one split, in 32 bits.
template <int ARRAYS, class Operands>
bool can_split(const Product<ARRAYS, Operands>& product) {
  return has_narrow_results(product) &&
         double(product.batches.count) * (product.rows.count + 8) * (product.columns + 8) < kMost;
}

// For the models of cost: a call from its launch on, and what split-K adds to it.
constexpr double kLaunchCycles = 8040, kMergeCycles = 2670;

template <int ARRAYS, class Operands>
double count_results(const Product<ARRAYS, Operands>& product) {
  return double(product.batches.count) * product.rows.count * product.columns;
}

template <int ARRAYS, class Operands>
double cycles_to_merge(const Call& call, const Product<ARRAYS, Operands>& product, i64 splits) {
  constexpr double kSplitCycles = 100, kPartialsPerCycle = 4.3;
  const double share = count_results(product) / call.device_info().processors;
  return splits == 1 ? 0 : kMergeCycles + splits * (kSplitCycles + share / kPartialsPerCycle);
}

template <int ARRAYS, class Operands>
double bytes_moved(const Call& call, const Product<ARRAYS, Operands>& product) {
  double elements = count_results(product);
  for (int k : {0, 1}) {
    const Dims& shape = array_of(call, k).view.shape;
    elements += std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>());
  }
  return elements * size_of(call.dtype);
}

}  // namespace kw::streamed
