// Launches the kernels of kernel.j2, for the plan that the tool writes from a template's launch
// shapes, or for the op's own.
#pragma once

#include <initializer_list>
#include <string>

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
        *terms_++ = {sizes::product(call_.sizes_of(term)), 0, -1, 0};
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
    i64 span = 1, stride = 0;  // of the faster axes that coalesce so far
    for (int i = shape.size() - 1; i >= 0 && term.size > 0; --i) {
      if (shape[i] == 1) continue;
      const u64 jump = u64(strides[i]) - u64(stride) * u64(span);
      if (span == 1) {
        term.stride = stride = strides[i];
      } else if (jump != 0) {
        call_.require(folds_used_ < most_folds_,
                      "its arrays have too many strided axes; copy some");
        const int shift = ceiling_log2(span) - 1;
        const u64 magic = u64(((__uint128_t(1) << (64 + shift)) - 1) / u64(span)) + 1;
        folds_[folds_used_++] = {magic, i64(jump), shift, u32(((magic - 1) >> 32) + 1)};
        ++term.folds;
        span = 1, stride = strides[i];
      }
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

// More than the distance in elements between any two of a view's.
inline u64 reach_of(const View& view) {
  u64 reach = 1;
  for (int axis = 0; axis < view.shape.size(); ++axis)
    reach += u64(std::abs(view.strides[axis])) * u64(std::max<i64>(view.shape[axis] - 1, 0));
  return reach;
}

// The alignment in bytes, up to 16, that all rows share; or 0 if the last axis is not contiguous.
inline i64 alignment_of(const Call& call, const Argument& array) {
  const View& view = array.view;
  if (!array.given || view.empty()) return 16;
  u64 bits = call.address(view) | 16;
  for (int axis = 0, last = view.shape.size() - 1; axis <= last; ++axis) {
    if (view.shape[axis] == 1) continue;
    if (axis == last && view.strides[axis] != 1) return 0;
    if (axis < last) bits |= view.strides[axis] * size_of(view.dtype);
  }
  return bits & -bits;
}

inline Dims strides_of(const Argument& array) { return array.given ? array.view.strides : Dims(); }

// The bytes of dynamic shared memory that a kernel may ask for. Block-wide calls need 2 KB too.
inline i64 shared_limit(const Call& call) { return call.device_info().most_shared_bytes - 2048; }

// An array in dynamic shared memory. Its offset goes in KernelLayout::sizes[place].
struct SharedArray {
  int place;
  i64 bytes;
};

// Terms `first` to `end - 1` of KernelLayout::terms, which a body takes as a row.
struct RowTerms {
  int first, end;
};

// A kernel that takes rows has two versions, of which the first is plain: see entry.j2.
struct KernelVersions {
  const char *name, *any_strides;
  std::initializer_list<RowTerms> rows;
};

// Launches the kernels of one call, which all take the same layout.
template <class Layout>
class Launcher {
 public:
  Launcher(Call& call, int warp) : warp(warp), call_(call) {
    for (int i = 0; i < call.op.symbol_count; ++i) size(i) = sizes::product(call.symbols[i]);
    TermWriter terms(call, layout_.terms, layout_.folds, Layout::FOLDS);
    for (int index : call.op.arrays) {
      const Argument& array = call.arguments[index];
      terms.add(call.op.parameters[index], array);
      if (array.given) reach_ |= reach_of(array.view);
    }
  }

  i64& size(int place) { return layout_.sizes[place]; }
  Layout& layout() { return layout_; }
  void set_pass(int pass) { layout_.pass = pass; }

  // A C-contiguous array, whose terms are those from `first_term` on.
  Buffer workspace(int first_term, const Dims& shape, int element_bytes) {
    i64 count = 1;
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      call_.require(shape[axis] >= 0, "a workspace of it has a negative size");
      layout_.terms[first_term + axis] = {shape[axis], count, 0, 0};
      count = sizes::multiply(count, shape[axis]);
    }
    reach_ |= count;
    return count ? call_.workspace(sizes::multiply(count, element_bytes)) : Buffer{};
  }

  void launch(const KernelVersions& versions, const Dims& grid_size, const Dims& block_size,
              std::initializer_list<Buffer> workspaces, std::initializer_list<SharedArray> shared) {
    const Dims grid = three_axes(call_, grid_size), block = three_axes(call_, block_size);
    const i64 blocks = sizes::product(grid), threads = sizes::product(block);
    if (blocks == 0 || threads == 0) return;
    call_.require(threads <= 1024, "its launch shape has more than 1024 threads in a block");
    layout_.block = {{i32(block[0]), i32(block[1]), i32(block[2])},
                     {u32(divide_up(1 << 20, block[0])), u32(divide_up(1 << 20, block[1]))}};
    const u32 shared_bytes = lay_out(shared);

    KernelArguments list;
    list.add(call_.op.faults.count ? call_.fault_record() : Buffer{});
    for (const Buffer& workspace : workspaces) list.add(workspace);
    call_.add_operands(list);
    list.add(layout_);
    const bool is_first = versions.rows.size() == 0 || is_plain(blocks, versions.rows);
    const Kernel kernel = call_.kernel(is_first ? versions.name : versions.any_strides);
    each_box(grid, [&](i64 count) {
      i64 first_block;  // stays 0, since a box is one launch
      call_.launch_grids(kernel, count, int(threads), first_block, list, shared_bytes);
    });
  }

  // The same, for a kernel that has block-wide calls.
  void launch_warps(const KernelVersions& versions, const Dims& grid_size, const Dims& block_size,
                    std::initializer_list<Buffer> workspaces,
                    std::initializer_list<SharedArray> shared) {
    call_.require(sizes::product(block_size) % warp == 0,
                  "its block-wide calls need a block of whole warps");
    launch(versions, grid_size, block_size, workspaces, shared);
  }

  const int warp;

 private:
  bool is_contiguous(RowTerms row) const {
    u64 size = 1;
    for (int k = row.end - 1; k >= row.first; size *= layout_.terms[k--].size) {
      const KernelTerm& term = layout_.terms[k];
      if (term.size > 1 && term.first_fold >= 0 && (term.folds || u64(term.stride) != size))
        return false;
    }
    return true;
  }

  bool is_plain(i64 blocks, std::initializer_list<RowTerms> rows) const {
    bool holds = reach_ >> 31 == 0 && blocks <= call_.device_info().max_blocks;
    for (i64 size : layout_.sizes) holds &= size >> 31 == 0;
    for (const KernelTerm& term : layout_.terms)
      holds &= term.size >> 31 == 0 && term.folds <= NARROW_FOLDS;
    for (RowTerms row : rows) holds &= is_contiguous(row);
    return holds;
  }

  // Cuts the grid into boxes that the device can launch, and puts each in the layout in turn.
  template <class Launch>
  void each_box(const Dims& grid, Launch launch) {
    const i64 most = call_.device_info().max_blocks, wide = std::min(grid[0], most);
    const i64 high = std::min(grid[1], most / wide), deep = std::min(grid[2], most / (wide * high));
    for (i64 z = 0; z < grid[2]; z += deep)
      for (i64 y = 0; y < grid[1]; y += high)
        for (i64 x = 0; x < grid[0]; x += wide) {
          const i64 columns = std::min(wide, grid[0] - x), rows = std::min(high, grid[1] - y);
          layout_.grid = {
              {grid[0], grid[1], grid[2]}, {x, y, z}, extent_of(columns), extent_of(rows)};
          launch(columns * rows * std::min(deep, grid[2] - z));
        }
  }

  u32 lay_out(std::initializer_list<SharedArray> shared) {
    i64 end = 0;
    for (const SharedArray& array : shared) {
      call_.require(array.bytes >= 0, "a shared array of it has a negative size");
      size(array.place) = divide_up(end, 16) * 16;
      end = sizes::add(size(array.place), array.bytes);
      if (end <= shared_limit(call_)) continue;
      const std::string problem = "it needs more shared memory than the device's " +
                                  std::to_string(shared_limit(call_)) + " bytes";
      call_.require(false, problem.c_str());
    }
    return shared.size() ? u32(std::max<i64>(divide_up(end, 16) * 16, 16)) : 0;
  }

  Call& call_;
  Layout layout_ = {};
  u64 reach_ = 0;  // has the bits of each array's reach_of()
};

// `launch_body`, for an op's own plan. BLOCK is the three sizes of a block, if they are compiled
// into the kernel.
template <class Layout, int... BLOCK>
struct BodyLauncher {
  void operator()(Call& call, const Dims& grid_size, const Dims& block_size, int pass = 0,
                  Buffer workspace = {}) const {
    call.require(sizeof...(BLOCK) == 0 || three_axes(call, block_size) == Dims{BLOCK...},
                 "its plan launches other threads than its template names");
    Launcher<Layout> launcher(call, call.device_info().warp);
    launcher.set_pass(pass);
    launcher.launch({"body", nullptr, {}}, grid_size, block_size, {workspace}, {});
  }
};

}  // namespace kw
