// Plans the GPU kernels for rows of one axis. A held row stays in registers (held.j2), and a long
// one is taken a batch at a time (long.j2).
#pragma once

#include "rows/facts.plan.h"

namespace kw {

template <int ARRAYS>
class LinesPlan {
 public:
  LinesPlan(Call& call, const RowsFacts& facts, const RowLoops<ARRAYS>& loops)
      : call_(call), facts_(facts), loops_(loops), vector_(vector_length(call, facts.stepped)) {
    layout_.width = loops.row.axes[0].size;
    layout_.step = loops.row.axes[0].step;
    loops.kept.fill(layout_.rows);
    const View& first = array_of(call, 0).view;
    const i64 bytes = size_of(call.declared_dtype(parameter_of(call, 0)));
    u64 bits = call.address(first) | call.backend().opaque_buffers;  // whose address is not known
    for (int i = 0; i < loops.kept.rank; ++i) bits |= loops.kept.axes[i].step.of[0] * bytes;
    for (int k = 1; k < ARRAYS; ++k) {
      const bool is_shared = layout_.step.of[k] != 0 && loops.kept.axes[0].step.of[k] == 0;
      has_weights_ |= is_shared && !parameter_of(call, k).written;
    }
    has_aligned_rows_ = bits % (ROWS_SKEW * vector_ * bytes) == 0;
  }

  RowsWorkspace workspace;

  // Returns false if the op has no such kernel for this layout.
  bool launch() {
    const auto& row = loops_.row.axes[0];
    const Loop<ARRAYS>& rows = loops_.kept;
    bool contiguous = true, aligned = row.size % vector_ == 0;
    layout_.staged = row.size <= ROWS_SINGLES && rows.rank == 1;
    for (int k = 0; k < ARRAYS; ++k) {
      if (!array_of(call_, k).given || !(facts_.stepped >> k & 1)) continue;
      contiguous &= row.step.of[k] == 1;
      if (parameter_of(call_, k).written)
        layout_.staged &= row.step.of[k] == 1 && rows.axes[0].step.of[k] == row.size;
      aligned &= has_aligned_lines(call_, k, row, rows, vector_);
    }
    const i64 vectors = row.size / vector_, threads = divide_up(vectors, ROWS_VECTORS);
    const i64 singles = divide_up(row.size, ROWS_SINGLES);
    const auto has = [&](RowsFacts::Kernel kernel) { return facts_.has(kernel); };
    // If nothing needs a row twice, a few threads with a loop spend least on merging their totals.
    if (contiguous && facts_.passes == 1 && !facts_.has_last_pass && vectors >= 256)
      return stream();
    if (aligned && vectors <= 8 && has(RowsFacts::kShort)) return hold("short", vectors);
    if (aligned && threads <= ROWS_THREADS) return hold("held", std::max<i64>(threads, 8));
    // An unaligned row has up to 2 * (vector - 1) elements outside its whole vectors (see Frame).
    // In framed_short four threads can take them all, and in framed a thread takes one.
    const bool is_narrow = threads <= vector_;
    const bool has_frames =
        contiguous && vectors >= 4 && has(is_narrow ? RowsFacts::kFramedShort : RowsFacts::kFramed);
    if (!has_frames && singles <= ROWS_THREADS && has(RowsFacts::kSingle))
      return hold("single", singles);
    if (has_frames && is_narrow) return hold("framed_short", std::max<i64>(threads, 4));
    if (has_frames && threads <= ROWS_THREADS)
      return hold("framed", std::max<i64>(threads, 2 * vector_));
    return contiguous && !is_narrow && stream();
  }

 private:
  // A group is a power of two up to a warp, or whole warps. The fewest threads that hold the row
  // are best, since barriers cost more in a large group.
  bool hold(const char* kernel, i64 threads) {
    const int warp = call_.device_info().warp;
    layout_.group_size =
        threads <= warp ? power_up_to(threads, warp) : i32(divide_up(threads, warp) * warp);
    layout_.group_shift = ceiling_log2(layout_.group_size);
    layout_.block_rows = layout_.group_size <= warp ? ROWS_BLOCK / layout_.group_size : 1;
    layout_.blocks = divide_up(layout_.rows.count, layout_.block_rows);
    const int block = layout_.group_size * layout_.block_rows;
    // A row that takes several merges leaves memory idle for long enough to gain from a prefetch.
    const i64 in_flight = call_.device_info().processors * (kThreadsEach / layout_.group_size);
    const bool prefetches = facts_.common > 1 && !facts_.column_sums && layout_.width >= 128;
    layout_.rows_ahead = i32(prefetches ? in_flight * 5 / 8 : 0);
    if (facts_.column_sums) {  // as few parts as fill the device, and keep each chain of sums short
      constexpr i64 kFewestRows = 4, kMostRows = 128;
      const i64 wave = call_.device_info().processors * (ROWS_THREADS / block);
      const i64 waves = divide_up(layout_.blocks, wave * kMostRows);
      layout_.blocks = std::min(waves * wave, divide_up(layout_.blocks, kFewestRows));
      workspace = {call_, facts_, 0, layout_.blocks * layout_.block_rows, layout_.width};
    }
    call_.launch_blocks(kernel, layout_.blocks, block, layout_,
                        facts_.column_sums ? &workspace.buffer : nullptr);
    return true;
  }

  // Rows are split over blocks if there are too few to fill the device, or if one thread would add
  // up so many terms that rounding showed.
  bool stream() {
    constexpr i64 kMostBatches = 128, kCachedBytes = 1 << 18;
    const i64 rows = layout_.rows.count, processors = call_.device_info().processors;
    // One launch for all passes lets the later ones read from shared memory or cache, if a row fits
    // there. A scan reads its row twice only if it is split.
    const bool is_cached = facts_.holds && layout_.width * size_of(call_.dtype) <= kCachedBytes;
    const bool has_few = rows < processors * (is_cached ? 1 : facts_.scans ? 2 : 4);
    layout_.group_size = long_threads(has_few);
    const i64 batch = ROWS_VECTORS * layout_.group_size;
    const i64 batches = divide_up(vectors(), batch);
    const i64 waves = 4 * kThreadsEach / layout_.group_size * processors;
    const i64 to_fill = has_few ? std::min(divide_up(waves, rows), batches) : 1;
    const auto split = [&](i64 wanted) {
      const i64 splits = std::max({wanted, divide_up(batches, kMostBatches), i64{1}});
      layout_.split_vectors = i32(divide_up(batches, splits) * batch);
      layout_.splits = extent_of(divide_up(vectors(), layout_.split_vectors));
      layout_.blocks = rows * layout_.splits.size;
      return i32(layout_.splits.size);
    };
    // The launches for rare rows mostly find nothing to do, which takes least time in one wave.
    const i64 one_wave = std::min(to_fill, 2 * processors / rows);
    layout_.rare_splits = split(one_wave);
    const i64 splits = layout_.common_splits = split(to_fill);
    workspace = {call_, facts_, splits == 1 ? 0 : rows * splits, rows, layout_.width};
    layout_.sums_at = workspace.sums_at;
    layout_.held_vectors = splits == 1 ? vectors_to_hold() : 0;
    // Prefetching goes a fraction of a wave ahead, or L2 would lose a row before its turn. A row
    // that is not held whole needs L2 for its own later passes.
    const i64 ahead = blocks_each() * processors / (has_weights_ ? 4 : 3);
    layout_.rows_ahead = i32(layout_.held_vectors >= vectors() ? ahead : 0);
    const u32 shared_bytes = layout_.held_vectors * vector_ * facts_.column_bytes;
    const int passes = facts_.passes;
    for (layout_.pass = splits == 1 ? passes : 0; layout_.pass <= passes; ++layout_.pass) {
      split(layout_.pass >= facts_.common && layout_.pass < passes ? one_wave : to_fill);
      if (layout_.pass == passes && !facts_.has_last_pass) {
        layout_.splits = extent_of(1);
        layout_.blocks = rows;
      }
      call_.launch_blocks("long", layout_.blocks, layout_.group_size, layout_, &workspace.buffer,
                          shared_bytes);
    }
    return true;
  }

  // Of a long row, with the most that may be missing before its first.
  i64 vectors() const { return layout_.width / vector_ + (has_aligned_rows_ ? 0 : ROWS_SKEW - 1); }

  // Small blocks are best: a thread has more batches to pay for its start and its merges, and an SM
  // more blocks to overlap. They are larger only to fill the device, or to hold more of a row.
  i32 long_threads(bool is_split) const {
    constexpr i64 kBatches = 16;
    const DeviceInfo& device = call_.device_info();
    const i64 warp = std::max(device.warp, 32), warps = divide_up(vectors(), ROWS_VECTORS * warp);
    const i64 to_fill = divide_up(2 * kThreadsEach * device.processors, layout_.rows.count * warp);
    const i64 wanted = std::clamp<i64>(std::max(warps / kBatches, to_fill), 1, 256 / warp);
    if (is_split)
      return warps * layout_.rows.count * warp > kThreadsEach * device.processors ? 256 : 128;
    if (facts_.holds) return i32(std::max<i64>(kThreadsEach / blocks_each() / warp * warp, 256));
    return i32(divide_up(warps, divide_up(warps, wanted)) *
               warp);  // so that the last batch is as full
  }

  // An SM has four blocks if each can hold a row, and otherwise two: one would leave memory idle
  // while it computes. Weights need the L1 cache that shared memory leaves.
  i64 blocks_each() const {
    constexpr i64 kRounding = 2 << 10;
    const i64 bytes = layout_.width * facts_.column_bytes + kRounding + kOtherBytes;
    return !has_weights_ && 4 * bytes <= call_.device_info().shared_bytes ? 4 : 2;
  }

  i32 vectors_to_hold() const {
    const DeviceInfo& device = call_.device_info();
    if (!facts_.holds) return 0;
    const i64 room = device.shared_bytes / blocks_each() - kOtherBytes;
    const i64 chunk = ROWS_VECTORS * device.warp;
    const i64 fitting = std::max<i64>(room, 0) / (chunk * vector_ * facts_.column_bytes);
    return i32(std::min(fitting, divide_up(vectors(), chunk)) * chunk);
  }

  static constexpr i64 kThreadsEach = 1024;    // of an SM, as the kernels ration their registers
  static constexpr i64 kOtherBytes = 3 << 10;  // a block's scratch, and what the driver reserves
  Call& call_;
  const RowsFacts& facts_;
  const RowLoops<ARRAYS>& loops_;
  const int vector_;
  bool has_aligned_rows_;     // each starts on a cache line
  bool has_weights_ = false;  // an input that neighbouring rows share
  RowsLayout<ARRAYS> layout_;
};

}  // namespace kw
