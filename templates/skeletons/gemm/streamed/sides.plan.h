// Describes the operands to the streamed kernels.
#pragma once

#include <optional>

#include "gemm/staging.plan.h"
#include "gemm/streamed/results.plan.h"

namespace kw::streamed {

// The operands as the kernels read them, which for a convolution may be after copying them.
template <int ARRAYS, class Operands>
class Sides {
 public:
  Sides(Call& call, const Product<ARRAYS, Operands>& product, StreamedProduct<ARRAYS, Operands>& to)
      : call_(call), product_(product), layout_(to) {
    const auto [a_step, b_step] = k_steps(product.operands);
    fits = has_narrow_results(product) && product.size_k < kMost;
    describe(0, product.rows.count, product.rows.strides[0].of[0], a_step, product.a);
    describe(1, product.columns, product.column_step.of[1], b_step, product.b);
    layout_.size_k = i32(product.size_k);
    bool swaps = product.epilogue.mn_major && Operands::PRODUCTS == 1;
    if constexpr (std::is_same_v<Operands, Windows>) {
      if (product.operands.rank > 0) swaps = false, read_windows();
      if (swaps) std::swap(layout_.sides[0], layout_.sides[1]);
      if (product.operands.rank == 0) walk_matrix(layout_.sides[0]);
    } else if (swaps) {
      std::swap(layout_.sides[0], layout_.sides[1]);
    }
    layout_.along_n = swaps || !product.epilogue.mn_major;
  }

  void make_copies() {
    if constexpr (std::is_same_v<Operands, Windows>) {
      for (int k : {1, 0})
        if (copies_[k])
          layout_.sides[k].address = address(stage(call_, product_, *copies_[k], pitch_[k]));
      call_.overlap_next_launch();
    }
  }

  bool fits;
  double staging_cycles = 0;

 private:
  u64 address(Buffer buffer) const {
    View view = {};
    view.data = buffer;
    return call_.address(view);
  }

  i32 narrow(i64 number) { return fits &= std::abs(number) < kMost, i32(number); }

  void describe(int k, i64 lines, i64 line_step, i64 k_step, MajorOrder order) {
    const Walk<ARRAYS>& batches = product_.batches;
    layout_.sides[k] = {address(array_of(call_, k).view.data),
                        {batches.strides[0].of[k], batches.rank > 1 ? batches.strides[1].of[k] : 0},
                        i32(lines),
                        narrow(line_step),
                        narrow(k_step),
                        order};
  }

  // A convolution's kernels read any matrix on side 0 as windows of one tap, and so along K.
  void walk_matrix(StreamedSide& side) {
    const Extent one = extent_of(1), depth = extent_of(product_.size_k);
    narrow(std::abs(i64(side.line_step)) * side.lines + std::abs(i64(side.k_step)) * depth.size);
    layout_.windows = {{{one, one, one}, {0, 0, 0, side.line_step}, {}},
                       {{depth, one, one}, {side.k_step}, {}}};
    if (side.order.mn_major) side.order = {false, 1};
  }

  // The kernels need channels last, in whole vectors, and a filter's taps side by side.
  void read_windows() {
    const Windows& windows = product_.operands;
    const i64 whole = 16 / size_of(call_.dtype), channels = windows.channels.size;
    const i64 groups = array_of(call_, 0).view.shape[1] / channels;
    const i64 padded = divide_up(channels, whole) * whole;
    fits &= windows.rank <= STREAMED_AXES && (groups == 1 || padded == channels);
    if (!fits) return;
    pitch_[0] = padded * groups, pitch_[1] = padded;
    Source sources[] = {source_of_x(call_, windows, groups), source_of_weight(call_, windows)};
    const bool is_ready[] = {is_readable(call_, sources[0]),
                             is_readable(call_, sources[1]) && has_even_taps(windows, channels)};
    for (int k : {0, 1}) {
      if (is_ready[k] && padded == channels) continue;
      copies_[k] = sources[k], staging_cycles += cycles_to_stage(call_, sources[k]);
      for (i64 i = 1, step = pitch_[k]; i < sources[k].rank; step *= sources[k].sides[i++].size)
        sources[k].sides[i].step = step;
    }
    const Side images = sources[0].sides[windows.rank + 1];
    const i64 filter_step = sources[1].sides[windows.rank + 1].step;
    layout_.size_k = narrow(padded * count_taps(windows));
    layout_.sides[0].order = layout_.sides[1].order = {false, i32(whole)};
    layout_.sides[1].line_step = narrow(filter_step), layout_.sides[1].k_step = 1;
    // The batches are the groups, if there are several, and then any images.
    for (int i : {0, 1}) {
      const bool is_group = i == 0 && groups > 1;
      layout_.sides[0].batch_steps[i] = is_group ? channels : images.step;
      layout_.sides[1].batch_steps[i] = is_group ? filter_step * product_.columns : 0;
    }
    walk_windows(sources[0], padded, product_.batches.count > groups ? Side{1, 0} : images);
  }

  void walk_windows(const Source& x, i64 channels, Side images) {
    const Windows& windows = product_.operands;
    StreamedWindows& walks = layout_.windows = {};
    walks.taps.extents[0] = extent_of(channels), walks.taps.offsets[0] = 1;
    walks.rows.offsets[STREAMED_AXES] = narrow(images.step);
    i64 reach = images.size * images.step;
    for (int a = 0, shift = 0; a < STREAMED_AXES && fits; ++a) {
      const WindowAxis& axis = windows.axes[a];
      walks.rows.extents[a] = axis.windows;
      if (a + 1 < STREAMED_AXES) walks.taps.extents[a + 1] = axis.taps;
      if (a >= windows.rank) continue;
      const i64 step = axis.size > 1 ? x.sides[a + 1].step : 0;
      const i64 last = (axis.windows.size - 1) * axis.stride + (axis.taps.size - 1) * axis.dilation;
      const int bits = ceiling_log2(std::max(last + 1, axis.size + axis.before + 1));
      fits &= shift + bits < 32;
      if (!fits) return;
      const u32 unit = 1u << shift, top = unit << bits;
      walks.rows.offsets[a] = i32(axis.stride * step);
      walks.rows.places[a] = u32(axis.stride) * unit;
      walks.taps.offsets[a + 1] = i32(axis.dilation * step);
      walks.taps.places[a + 1] = u32(axis.dilation) * unit;
      walks.first_offset = i32(walks.first_offset - axis.before * step);
      walks.first_place += top - u32(axis.before) * unit;
      walks.sizes += u32(axis.size) * unit, walks.top_bits |= top;
      reach += axis.size * step, shift += bits + 1;
    }
    narrow(reach / 2);
  }

  Call& call_;
  const Product<ARRAYS, Operands>& product_;
  StreamedProduct<ARRAYS, Operands>& layout_;
  std::optional<Source> copies_[2];
  i64 pitch_[2];
};

}  // namespace kw::streamed
