// The host's part of attention.j2: how it views the arrays, and how blocks share the work.
#pragma once

#include "tile/plan.h"

namespace kw {

#include "attention/layout.h"

// What the call's variant has.
struct AttentionTiling {
  int rows, keys, columns, chunk, is_persistent;
};

// Which keys a query may see.
struct AttentionSight {
  i64 key_heads;
  i64 capacity;  // of a sequence, or -1 if only the device knows
  i64 window;    // or 0
  bool is_causal, has_lengths;
};

// Makes [1, head, token, ...] of [token, head, ...].
inline void view_as_one_batch(KernelTerm* view, const KernelTerm* terms, int rank) {
  view[0] = {1};
  std::copy_n(terms, rank, view + 1);
  std::swap(view[1], view[2]);
}

inline void check_softcap(const Call& call, const Argument& cap) {
  call.require(!cap.given || (cap.real >= 1e-30 && cap.real <= 1e30),
               "a soft cap must be from 1e-30 to 1e30, or None for no cap");
}

class AttentionPlan {
 public:
  enum { BATCH, HEAD, TOKEN, COLUMN };

  // Each array is given by its terms in the kernels' layout. Only `k` may have other axes.
  AttentionPlan(Call& call, AttentionSchedule& schedule, KernelTerm* q, const KernelTerm* k,
                const KernelTerm* v, AttentionSight sight)
      : call_(call), schedule_(schedule), q_(q), value_width_(v[COLUMN].size), sight_(sight) {
    constexpr i64 kMost = AttentionSchedule::MOST_TOKENS;
    call.require(std::max(queries(), sight.capacity) <= kMost,
                 "it takes at most 2147418112 tokens");
    call.require(sight.key_heads > 0 && q[HEAD].size % sight.key_heads == 0,
                 "the heads of its queries must be a multiple of those of its keys");
    call.require(sight.window >= 0, "a window must be at least 1");
    group_ = q[HEAD].size / sight.key_heads;
    schedule.queries = extent_of(queries());
    schedule.capacity = i32(sight.capacity < 0 ? kMost : sight.capacity);
    schedule.window = i32(sight.window ? std::min(sight.window, kMost) : kMost);
    schedule.is_causal = sight.is_causal;
    schedule.is_plain = !(sight.has_lengths || sight.window);
    // Without a capacity, the array's room stands in.
    keys = sight.capacity < 0 ? k[0].size * k[1].size * k[2].size : sight.capacity;
    if (sight.is_causal)
      keys = std::min(keys, queries() + (sight.has_lengths ? schedule.window - 1 : 0));
  }

  bool sees_all() const { return !(sight_.is_causal || sight_.has_lengths || sight_.window); }
  i64 heads() const { return q_[BATCH].size * q_[HEAD].size; }
  i64 queries() const { return q_[TOKEN].size; }

  // Broadcasts a mask to the scores' four axes.
  void view_mask(KernelTerm* terms, const Argument& mask) {
    const View& view = mask.view;
    const int missing = 4 - (mask.given ? view.shape.size() : 0);
    bool fits = missing >= 0;
    for (int axis = 0; axis < 4 && fits; ++axis) {
      const i64 size = axis < missing ? 1 : view.shape[axis - missing];
      terms[axis] = {axis == COLUMN ? sight_.capacity : q_[axis].size,
                     size == 1 ? 0 : view.strides[axis - missing]};
      fits = size == 1 || size == terms[axis].size;
    }
    call_.require(fits, "its mask must broadcast to [batch, heads, queries, keys]");
    mask_ = terms;
  }

  // Makes the heads that share keys one head with all their queries, if the strides of these arrays
  // allow. Then a few queries fill more of a tile, and the keys are read once.
  void pack_heads(std::initializer_list<KernelTerm*> arrays) {
    // With more queries, an unpacked tile gains more by skipping the keys past its diagonal.
    constexpr i64 kFewQueries = 32;
    const bool has_diagonal = sight_.is_causal || sight_.window;
    if ((has_diagonal && queries() > kFewQueries) || group_ <= 1 || queries() * group_ >> 30)
      return;
    for (const KernelTerm* terms : arrays)
      if (queries() > 1 && terms[HEAD].stride != terms[TOKEN].stride * queries()) return;
    for (KernelTerm* terms : arrays) {
      const i64 step = terms[terms[TOKEN].size == 1 ? HEAD : TOKEN].stride;
      terms[TOKEN] = {terms[TOKEN].size * group_, step};
      terms[HEAD] = {terms[HEAD].size / group_, terms[HEAD].stride * group_};
    }
    group_ = 1, schedule_.is_packed = true, schedule_.is_plain &= !has_diagonal;
  }

  // How many of the mask's own elements there are along an axis.
  i64 mask_size(int axis) const { return mask_[axis].stride ? mask_[axis].size : 1; }

  // Whether to copy the mask: one of bool to make it T, and any other for TMA. A view of those that
  // repeats its elements might become as large as the scores.
  bool copies_mask(const Argument& mask) const {
    if (!mask.given || keys == 0) return false;
    if (mask.view.dtype != call_.dtype) return true;
    if (!is_half(call_.dtype) || !has_architecture(call_, "sm_90")) return false;
    const KernelTerm* m = mask_;
    const i64 bytes = call_.address(mask.view) | 2 * (m[0].stride | m[1].stride | m[2].stride);
    const i64 rows = mask_size(BATCH) * mask_size(HEAD) * mask_size(TOKEN);
    return (m[COLUMN].stride != 1 || bytes % 16 || bytes < 0) &&
           u64(rows) <= reach_of(mask.view) / m[COLUMN].size;
  }

  void use_copy_of_mask(const KernelTerm* copy) {
    for (int axis = 0; axis < 4; ++axis)
      mask_[axis].stride = mask_size(axis) > 1 ? copy[axis].stride : 0;
  }

  // `is_even` says that all tiles see as many keys.
  void divide(const AttentionTiling& tiling, bool is_even) {
    AttentionSchedule& s = schedule_;
    const i64 heads = this->heads(), row_tiles = divide_up(queries(), tiling.rows);
    const i64 slices = std::max<i64>(divide_up(value_width_, tiling.columns), 1);
    const i64 tiles = sizes::multiply(heads, row_tiles * slices),
              steps = divide_up(keys, tiling.keys);
    columns = std::min<i64>(value_width_, tiling.columns);
    s.key_chunks = i32(std::max<i64>(divide_up(q_[COLUMN].size, tiling.chunk), 1));
    s.value_chunks = i32(std::max<i64>(divide_up(columns, tiling.chunk), 1));
    s.stages = extent_of(s.key_chunks + s.value_chunks);
    call_.require((tiles | steps * s.stages.size) >> 30 == 0, "it has 2^30 tiles or more");

    const i64 section = is_even || call_.on_cpu() ? 1 : heads_in_section(heads);
    s.sections = i32(divide_up(heads, section));
    s.section = extent_of(section);
    s.last_section = extent_of(heads - (s.sections - 1) * section);
    s.section_tiles = extent_of(section * row_tiles);
    s.slices = extent_of(slices), s.row_tiles = extent_of(row_tiles);
    s.heads = extent_of(q_[HEAD].size), s.group = extent_of(group_);
    s.rows = tiling.rows, s.columns = tiling.columns;
    s.tile_rows = extent_of(std::min<i64>(tiling.rows, queries()));
    s.tiles = s.whole = i32(blocks = tiles);
    s.pitch = s.range = extent_of(1);
    if (tiles == 0) return;
    if (tiling.is_persistent && is_even) return cut_last_wave(steps);
    cut_all(tiling);
  }

  i64 keys, columns = 0, blocks = 0, partials = 0;

 private:
  // As many heads as have their keys and values in L2 together, evened out over the sections.
  i64 heads_in_section(i64 heads) const {
    constexpr i64 kCacheElements = 1 << 24;
    const i64 each = std::max<i64>(keys * (q_[COLUMN].size + value_width_), 1);
    const i64 most = std::max<i64>(kCacheElements / each * group_, 8);
    return std::max<i64>(divide_up(heads, std::max<i64>(divide_up(heads, most), 1)), 1);
  }

  void cut(i64 tiles, i64 pitch, i64 range, i64 ranges, int splits_of_range) {
    schedule_.whole -= i32(tiles);
    schedule_.pitch = extent_of(pitch), schedule_.range = extent_of(range);
    schedule_.ranges = i32(ranges);
    blocks = schedule_.whole + ranges * splits_of_range;
    partials = ranges + tiles;
  }

  // Stream-K, if that saves more steps than the merge costs.
  void cut_last_wave(i64 steps) {
    constexpr int kLeastRange = 2;
    const int merge_steps = queries() > 16 ? 6 : 2;
    const i64 processors = call_.device_info().processors, rest = schedule_.tiles % processors;
    const i64 range = std::max<i64>(divide_up(rest * steps, processors), kLeastRange);
    if (rest && range + merge_steps <= steps && steps * processors >> 30 == 0)
      cut(rest, steps, range, processors, 2);
  }

  // Split-KV. Rounding error grows with the length of a sum, so long rows are cut even if the
  // device is full, as long as the workspace is no larger than the keys.
  void cut_all(const AttentionTiling& tiling) {
    constexpr i64 kLeastKeys = 256, kQuickMerge = 64;
    const i64 least_keys =
        is_half(call_.dtype) || call_.on_cpu() || tiling.rows <= 16 ? kLeastKeys : 32;
    const int resident = tiling.is_persistent                 ? 1
                         : tiling.rows > 16 || call_.on_cpu() ? 2
                         : is_half(call_.dtype)               ? 8
                                                              : 12;
    const i64 tiles = schedule_.tiles, filling = resident * call_.device_info().processors / tiles;
    const i64 longest = std::max<i64>(is_half(call_.dtype) ? 1 << 16 : 1 << 11, queries() * group_);
    const i64 useful = std::max(std::min(keys / least_keys, kQuickMerge), keys / (8 * kLeastKeys));
    const i64 needed = sight_.capacity < 0 ? 1 : divide_up(keys, longest);
    const i64 splits =
        std::min(std::max(std::min(filling, useful), needed), (i64(1) << 29) / tiles);
    if (splits > 1) cut(tiles, splits, 1, tiles * splits, 1);
  }

  Call& call_;
  AttentionSchedule& schedule_;
  const KernelTerm* const q_;
  KernelTerm* mask_ = nullptr;
  const i64 value_width_;
  const AttentionSight sight_;
  i64 group_;
};

}  // namespace kw
