// Describes a call whose operands are matrices as a Product.
#pragma once

#include "gemm/product.h"

namespace kw {

template <class Operands>
std::pair<i64, i64> k_steps(const Operands& operands) {
  return {operands.a_step, operands.b_step};
}

// Only without space axes does K have one step.
inline std::pair<i64, i64> k_steps(const Windows& windows) {
  return {windows.x_channel_step, windows.weight_channel_step};
}

template <int ARRAYS, class Operands>
void find_matrix_orders(const Call& call, Product<ARRAYS, Operands>& product) {
  const auto [a_step, b_step] = k_steps(product.operands);
  for (int k : {0, 1}) {
    const i64 lines = k ? product.columns : product.rows.extents[0].size;
    const i64 line_step = k ? product.column_step.of[1] : product.rows.strides[0].of[0];
    const i64 k_step = k ? b_step : a_step;
    const bool mn_major = is_nearer(line_step, k_step);
    VectorLength vector(call, k);
    vector.divides(product.batches, k).divides(product.rows, k, 1);
    vector.divides(mn_major ? k_step : line_step).divides(k * product.operands.pair_step);
    (k ? product.b : product.a) = MajorOrder{
        mn_major, mn_major ? vector.along(lines, line_step) : vector.along(product.size_k, k_step)};
  }
  product.epilogue = epilogue_order(call, product);
}

// Makes batches of all axes of rows but the first.
template <int ARRAYS, class Operands>
void keep_one_axis_of_rows(Product<ARRAYS, Operands>& product) {
  if (product.rows.rank == 1) return;
  Loop<ARRAYS> rows, batches;
  rows.add({product.rows.extents[0].size, product.rows.strides[0]});
  for (int i = 1; i < product.rows.rank; ++i)
    batches.add({product.rows.extents[i].size, product.rows.strides[i]});
  for (int i = 0; i < product.batches.rank; ++i)
    batches.add({product.batches.extents[i].size, product.batches.strides[i]});
  batches.join();
  rows.fill(product.rows);
  batches.fill(product.batches);
}

// `loop` has the result's axes. Its columns are the last along which b moves and a does not, its
// rows those along which b does not move, and its batches the rest.
template <class Operands, int ARRAYS>
Product<ARRAYS, Operands> matrix_product(const Call& call, Loop<ARRAYS>& loop,
                                         typename Loop<ARRAYS>::Axis k_axis,
                                         const Operands& operands = {}) {
  const int output = first_output(call);
  int last = loop.rank - 1;
  while (last >= 0 && (loop.axes[last].step.of[0] != 0 || loop.axes[last].step.of[1] == 0)) --last;
  const auto columns = loop.take(last < 0 ? loop.rank : last);
  Loop<ARRAYS> rows, batches;
  for (int i = 0; i < loop.rank; ++i)
    (loop.axes[i].step.of[1] == 0 ? rows : batches).add(loop.axes[i]);
  rows.simplify(output);
  batches.simplify(output);

  Product<ARRAYS, Operands> product;
  rows.fill(product.rows);
  batches.fill(product.batches);
  product.columns = columns.size;
  product.column_step = columns.step;
  product.size_k = k_axis.size;
  product.operands = operands;
  product.operands.a_step = k_axis.step.of[0];
  product.operands.b_step = k_axis.step.of[1];
  find_matrix_orders(call, product);
  return product;
}

}  // namespace kw
