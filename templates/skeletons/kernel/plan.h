// Launches a body of kernel.j2. The op table calls this with the template's launch shape, or gives
// it to the op's own plan as `launch_body`.
#pragma once

#include <iterator>

#include "lib/index/plan.h"

namespace kw {

#include "kernel/layout.h"

// Pads a launch shape to three axes.
inline Dims three_axes(const Call& call, Dims sizes) {
  call.require(sizes.size() <= 3, "its launch shape has more than three axes");
  for (i64 size : sizes) call.require(size >= 0, "its launch shape has a negative size");
  while (sizes.size() < 3) sizes.push_back(1);
  return sizes;
}

// Fills in the terms of a layout, one array after another.
class TermWriter {
 public:
  TermWriter(const Call& call, KernelTerm* terms, KernelFold* folds, int most_folds)
      : call_(call), terms_(terms), folds_(folds), most_folds_(most_folds) {}

  void add(const Parameter& parameter, const Argument& argument) {
    const View& view = argument.view;
    int axis = 0;
    for (const Term& term : parameter.terms) {
      if (!argument.given) {
        *terms_++ = {sizes::product(call_.sizes_of(term)), 0, 0, 0};
        continue;
      }
      const int own = length(term, parameter, view);
      const Dims shape = term.form == Term::expression
                             ? sizes::between(view.shape, axis, axis + own)
                             : call_.sizes_of(term);
      // An array's own axes are the last of those that it is broadcast to.
      Dims strides(shape.size() - own, 0);
      for (int i = 0; i < own; ++i, ++axis)
        strides.push_back(view.shape[axis] == 1 ? 0 : view.strides[axis]);
      *terms_++ = fold(shape, strides);
    }
  }

 private:
  // How many of the array's axes a term stands for. An expression's run has those that are left.
  int length(const Term& term, const Parameter& parameter, const View& view) const {
    if (!term.many) return 1;
    if (!parameter.read && term.form != Term::expression) return call_.sizes_of(term).size();
    int left = view.shape.size();
    for (const Term& other : parameter.terms)
      left -= &other == &term ? 0 : length(other, parameter, view);
    return left;
  }

  KernelTerm fold(const Dims& shape, const Dims& strides) {
    KernelTerm term = {sizes::product(shape), 0, folds_used_, 0};
    i64 span = 1;  // of the faster axes that term.stride steps through so far
    for (int i = shape.size() - 1; i >= 0 && term.size > 0; --i) {
      if (shape[i] == 1) continue;
      if (span > 1 && strides[i] != term.stride * span) {
        call_.require(folds_used_ < most_folds_,
                      "its arrays have too many strided axes; copy some");
        folds_[folds_used_++] = {extent_of(span), term.stride};
        ++term.folds;
        span = 1;
      }
      if (span == 1) term.stride = strides[i];
      span *= shape[i];
    }
    return term;
  }

  const Call& call_;
  KernelTerm* terms_;
  KernelFold* const folds_;
  const int most_folds_;
  int folds_used_ = 0;
};

// BLOCK is the three sizes of a block, if they are compiled into the kernel.
template <class Layout, int... BLOCK>
struct BodyLauncher {
  void operator()(Call& call, const Dims& grid_size, const Dims& block_size, int pass = 0,
                  Buffer workspace = {}) const {
    const Dims grid = three_axes(call, grid_size), block = three_axes(call, block_size);
    const i64 blocks = sizes::product(grid), threads = sizes::product(block);
    if (blocks == 0 || threads == 0) return;
    call.require(threads <= 1024, "its launch shape has more than 1024 threads in a block");
    call.require(sizeof...(BLOCK) == 0 || block == Dims{BLOCK...},
                 "its plan launches other threads than its template names");

    Layout layout = {0,
                     {extent_of(grid[0]), extent_of(grid[1]), grid[2]},
                     {i32(block[0]), i32(block[1]), i32(block[2])},
                     pass};
    for (std::size_t i = 0; i + 1 < std::size(layout.sizes); ++i)
      layout.sizes[i] = sizes::product(call.symbols[i]);
    TermWriter terms(call, layout.terms, layout.folds, Layout::FOLDS);
    for (int index : call.op.arrays) terms.add(call.op.parameters[index], call.arguments[index]);

    KernelArguments list;
    list.add(workspace);
    list.add(call.op.faults.count ? call.fault_record() : Buffer{});
    call.add_operands(list);
    list.add(layout);
    call.launch_grids(call.kernel("body"), blocks, int(threads), layout.first_block, list);
  }
};

}  // namespace kw
