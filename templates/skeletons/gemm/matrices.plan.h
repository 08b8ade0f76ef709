// Describes a call whose operands are matrices as a Product.
#pragma once

#include "gemm/product.h"

namespace kw {

// `loop` has the result's axes. Its columns are the last along which b moves and a does not, its
// rows those along which b does not move, and its batches the rest.
template <int ARRAYS>
Product<ARRAYS, Matrices> matrix_product(const Call& call, Loop<ARRAYS>& loop,
                                         typename Loop<ARRAYS>::Axis k_axis) {
  const int output = first_output(call);
  int last = loop.rank - 1;
  while (last >= 0 && (loop.axes[last].step.of[0] != 0 || loop.axes[last].step.of[1] == 0)) --last;
  const auto columns = loop.take(last < 0 ? loop.rank : last);
  Loop<ARRAYS> rows, batches;
  for (int i = 0; i < loop.rank; ++i)
    (loop.axes[i].step.of[1] == 0 ? rows : batches).add(loop.axes[i]);
  rows.simplify(output);
  batches.simplify(output);

  Product<ARRAYS, Matrices> product;
  rows.fill(product.rows);
  batches.fill(product.batches);
  product.columns = columns.size;
  product.column_step = columns.step;
  product.size_k = k_axis.size;
  product.operands = {k_axis.step.of[0], k_axis.step.of[1]};
  for (int k : {0, 1}) {
    const auto& lines = k == 0 ? rows.axes[0] : columns;
    const bool mn_major = is_nearer(lines.step.of[k], k_axis.step.of[k]);
    const auto &along = mn_major ? lines : k_axis, &other = mn_major ? k_axis : lines;
    VectorLength vector(call, k);
    vector.divides(product.batches, k).divides(product.rows, k, 1).divides(other.step.of[k]);
    (k == 0 ? product.a : product.b) =
        MajorOrder{mn_major, vector.along(along.size, along.step.of[k])};
  }
  product.epilogue = epilogue_order(call, product);
  return product;
}

// The product that the signature spells: K is the one size of a that the result lacks.
template <int ARRAYS>
Product<ARRAYS, Matrices> declared_matrices(const Call& call) {
  Loop<ARRAYS> loop = loop_over<ARRAYS>(call, first_output(call), ARRAYS, /*then=*/0);
  const auto k_axis = loop.take(loop.rank - 1);
  return matrix_product(call, loop, k_axis);
}

// The product by NumPy's rules, with each later array broadcast to the result.
template <int ARRAYS>
Product<ARRAYS, Matrices> stacked_matrices(const Call& call) {
  const View &a = array_of(call, 0).view, &b = array_of(call, 1).view;
  const bool has_rows = a.shape.size() > 1, has_columns = b.shape.size() > 1;
  Loop<ARRAYS> loop;
  for (i64 size : array_of(call, ARRAYS - 1).view.shape) loop.add({size, {}});
  typename Loop<ARRAYS>::Axis k_axis = {a.shape[a.shape.size() - 1], {}};
  const int stack = loop.rank - has_rows - has_columns;
  for (int k = 0; k < ARRAYS; ++k) {
    const View& view = array_of(call, k).view;
    for (int axis = 0; array_of(call, k).given && axis < view.shape.size(); ++axis) {
      const int from_end = view.shape.size() - axis;
      auto& found = k > 1                                ? loop.axes[loop.rank - from_end]
                    : from_end == 1 + (k && has_columns) ? k_axis
                    : from_end > 2                       ? loop.axes[stack + 2 - from_end]
                                                         : loop.axes[k ? loop.rank - 1 : stack];
      if (view.shape[axis] != 1) found.step.of[k] = view.strides[axis];
    }
  }
  return matrix_product(call, loop, k_axis);
}

}  // namespace kw
