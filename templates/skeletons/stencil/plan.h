// Chooses a stencil's kernel, the shape of its tiles, and how many planes each block takes.
#pragma once

#include "lib/vector/plan.h"

namespace kw {

#include "stencil/layout.h"

constexpr const char* kStencilKernels[] = {"aligned", "ragged", "strided"};

// What the tool found in an op's template: see Stencil in skeletons/stencil/staging.py.
struct StencilFacts {
  enum { kNever = -1, kAlways = -2 };
  int radius;
  int periodic[3];  // one of those, or the number of a flag
  int up, down, left, right;
  int warm_up;
  struct Patch {
    int planes, rows, threads, halo;
  } patches[2][2][3];  // for the iOS simulator if 1, for 8-byte fields if 1, and for each kernel
  int numbered;        // a bit for each axis whose index or size the body reads
  int axes[kMaxArguments];  // a bit for each axis that an array has; negative for a total

  constexpr bool is_total(int k) const { return axes[k] < 0; }
  constexpr bool is_field(int k) const { return axes[k] == axes[0]; }
  constexpr bool has_axis(int k, int axis) const { return !is_total(k) && axes[k] >> axis & 1; }
  constexpr int totals() const {
    int count = 0;
    for (int k = 0; k < kMaxArguments; ++k) count += is_total(k);
    return count;
  }
};

// For each of an op's own axes. runtime/mpi sets these round a call.
inline thread_local StencilPart stencil_parts[3] = {
    {0, 0, 0, 0, INT64_MAX}, {0, 0, 0, 0, INT64_MAX}, {0, 0, 0, 0, INT64_MAX}};

template <int ARRAYS>
StencilLayout<ARRAYS> stencil_fields(const Call& call, const StencilFacts& facts) {
  StencilLayout<ARRAYS> layout = {};
  const bool has_only_totals = facts.totals() == call.op.result_count;
  for (int k = 0; k < ARRAYS; ++k) {
    const View& view = array_of(call, k).view;
    const bool sets_size = facts.is_field(k) && (has_only_totals || parameter_of(call, k).written);
    for (int a = 0, own_axis = 0; a < 3; ++a) {
      StencilAxis& axis = layout.fields[k].axes[a];
      axis.size = facts.has_axis(k, a) ? view.shape[own_axis] : 1;
      if (sets_size) layout.size[a] = std::max(layout.size[a], axis.size);
      if (!facts.has_axis(k, a)) continue;
      axis.stride = axis.size > 1 ? view.strides[own_axis] : 0;
      ++own_axis;
      const int flag = facts.periodic[a];
      if (flag == facts.kAlways || (flag != facts.kNever && call.arguments[flag].integer)) {
        axis.period = axis.size;
        call.require(axis.size == layout.fields[0].axes[a].size,
                     "along a periodic axis all of its fields must have one size");
      }
    }
  }
  return layout;
}

template <int ARRAYS>
void place_in_grid(const Call& call, const StencilFacts& facts, StencilLayout<ARRAYS>& layout) {
  for (int a = 0, own_axis = 0; a < 3; ++a) {
    StencilPart& part = layout.parts[a];
    part = facts.has_axis(0, a) ? stencil_parts[own_axis++] : StencilPart{0, 0, 0, 0, 1};
    part.end = std::min(part.end, layout.size[a]);
    if (!part.period) part.period = layout.fields[0].axes[a].period;
    for (int k = 0; k < ARRAYS && facts.numbered >> a & 1; ++k)
      call.require(layout.fields[k].axes[a].size <= 2'000'000'000 - part.elsewhere,
                   "an axis whose index or size it reads can have at most 2e9 cells");
  }
}

// The size of each part, when `size` is cut evenly into the fewest parts of at most `most`.
constexpr i64 even_split(i64 size, i64 most) { return divide_up(size, divide_up(size, most)); }

// Merges the first `count` rows of partial totals into the results, in a fixed order.
inline void merge_totals(Call& call, const Buffer& partials, i64 count) {
  for (StencilMerge level = {0, 0, count};;) {
    const i64 blocks = std::max<i64>(divide_up(level.count, StencilMerge::FAN_IN), 1);
    call.launch_blocks("merge", blocks, call.on_cpu() ? 1 : StencilMerge::THREADS, level,
                       &partials);
    if (blocks == 1) return;
    level = {0, level.first + level.count, blocks};
  }
}

template <int ARRAYS>
void launch_tiles(Call& call, const StencilFacts& facts, const char* kernel, int threads,
                  StencilLayout<ARRAYS>& layout) {
  const i64 slabs = divide_up(layout.size[PLANE_AXIS], layout.block_planes);
  const i64 blocks = layout.tiles_across.size * layout.tiles_down.size * slabs;
  if (!facts.totals()) return call.launch_blocks(kernel, blocks, threads, layout);
  i64 rows = blocks;
  for (i64 level = blocks; level > StencilMerge::FAN_IN;)
    rows += level = divide_up(level, StencilMerge::FAN_IN);
  const Buffer partials =
      call.workspace(sizes::multiply(rows, facts.totals() * sizeof(StencilPartial)));
  call.launch_blocks(kernel, blocks, threads, layout, &partials);
  merge_totals(call, partials, blocks);
}

// Takes as the columns the axis along which lines cost least for each cell: they should be long,
// and contiguous in most fields. The rows are the first field's faster axis of the other two.
template <int ARRAYS>
AxisOrder cheapest_order(const StencilFacts& facts, const StencilLayout<ARRAYS>& layout) {
  constexpr double kLineCost = 24, kPermutedCost = 0.5;
  int columns = COLUMN_AXIS;
  double least = 0;
  for (int a = COLUMN_AXIS; a >= 0; --a) {
    double cost = kLineCost / layout.size[a] + kPermutedCost * (a != COLUMN_AXIS);
    for (int k = 0; k < ARRAYS; ++k) {
      const i64 stride = std::abs(layout.fields[k].axes[a].stride);
      if (facts.is_field(k) && stride > 1) cost += stride > 8 ? 2 : 1;
    }
    if (a == COLUMN_AXIS || (layout.size[a] > 1 && cost < least)) columns = a, least = cost;
  }
  if (columns == COLUMN_AXIS) return {AxisOrder::UNCHANGED};
  const auto pace_of = [&](int a) { return u64(std::abs(layout.fields[0].axes[a].stride)) - 1; };
  int planes = 1 - columns, rows = COLUMN_AXIS;
  if (pace_of(planes) < pace_of(rows)) std::swap(planes, rows);
  return {planes | rows << 2 | columns << 4};
}

template <int ARRAYS>
void plan_stencil_on_cpu(Call& call, const StencilFacts& facts, StencilLayout<ARRAYS>& layout) {
  constexpr i64 kTileCells = 1 << 13, kTaskCells = 1 << 18, kLeastTaskCells = 1 << 14;
  layout.order = cheapest_order(facts, layout);
  const i64 sizes[] = {layout.size[0], layout.size[1], layout.size[2]};
  for (int slot = 0; slot < 3; ++slot) layout.size[slot] = sizes[layout.order.bits >> 2 * slot & 3];
  const auto [planes, rows, columns] = layout.size;
  const i64 across = even_split(columns, kTileCells);
  layout.across = extent_of(across);
  layout.down = i32(even_split(rows, std::max<i64>(kTileCells / across, 16)));
  layout.tiles_across = extent_of(divide_up(columns, across));
  layout.tiles_down = extent_of(divide_up(rows, layout.down));
  // The order of a sum must not depend on the number of threads.
  const i64 tasks = facts.totals() ? 128 : 4 * call.device_info().processors;
  const i64 share = planes * rows * columns / tasks;
  layout.block_planes =
      divide_up(std::clamp(share, kLeastTaskCells, kTaskCells), across * layout.down);
  const bool is_permuted = layout.order.bits != AxisOrder::UNCHANGED;
  launch_tiles(call, facts, is_permuted ? "permuted" : "lines", 1, layout);
}

// Whether 32-bit indices serve: rows are contiguous, planes are small, and no edge is passed twice.
// A profile may have any stride.
inline bool is_plain(const StencilField& field, int radius, bool is_profile) {
  constexpr i64 kMost = 1 << 30;
  const auto& [planes, rows, columns] = field.axes;
  for (const StencilAxis& axis : field.axes)
    if (axis.size > kMost || (axis.period > 0 && axis.period < radius)) return false;
  if (is_profile) return true;
  return (columns.stride == 1 || columns.size == 1) && rows.stride >= 0 &&
         rows.stride * rows.size <= kMost;
}

inline bool has_whole_vectors(const Call& call, int k, const StencilField& field, int vector) {
  const auto& [planes, rows, columns] = field.axes;
  return VectorLength(call, k).divides(planes.stride | rows.stride | columns.size).allows(vector);
}

// Chooses the tile that moves the fewest bytes, counting its halo, its idle threads, and a 32-byte
// sector at each end of a row. The halo must fit the kernel's shared memory, and its fixed number
// of halo loads for each thread.
template <int ARRAYS>
void choose_tile(StencilLayout<ARRAYS>& layout, const StencilFacts& facts,
                 const StencilFacts::Patch& patch, int vector, int vector_bytes) {
  constexpr i64 kRowEndBytes = 64;
  const i64 vectors = divide_up(layout.size[COLUMN_AXIS], vector);
  const i64 thread_rows = divide_up(layout.size[ROW_AXIS], patch.rows);
  const i64 sides = divide_up(facts.left, vector) + divide_up(facts.right, vector);
  const i64 above = facts.up + facts.down, halo_loads = divide_up(patch.halo, patch.threads);
  const auto fits = [&](i64 across, i64 down) {
    const i64 halo = above * (across + sides) + down * patch.rows * sides;
    return halo <= patch.halo && halo <= halo_loads * across * down;
  };
  double least = 0;
  const auto consider = [&](i64 across, i64 down) {
    const double cost = double(divide_up(vectors, across)) * divide_up(thread_rows, down) *
                        (down * patch.rows + above) * (across * vector_bytes + kRowEndBytes);
    if (!fits(across, down) || (least > 0 && cost >= least)) return;
    least = cost;
    layout.across = extent_of(across);
    layout.down = i32(down);
  };
  // Tiles that start within a sector would share it, and each write a part: that costs more than
  // the idle threads at the end of a row do.
  if (vectors <= patch.threads) consider(vectors, even_split(thread_rows, patch.threads / vectors));
  for (i64 across = patch.threads; across > 0; across /= 2) {
    const i64 down = patch.threads / across;
    consider(across, even_split(thread_rows, down));
    if (above > 0) consider(across, down);
  }
  layout.pitch = extent_of(layout.across.size + sides);
  layout.sides = extent_of(sides);
  layout.tiles_across = extent_of(divide_up(vectors, layout.across.size));
  layout.tiles_down = extent_of(divide_up(thread_rows, layout.down));
}

template <int ARRAYS, int... FACTS>
void plan_stencil(Call& call) {
  static constexpr StencilFacts facts = {FACTS...};
  StencilLayout<ARRAYS> layout = stencil_fields<ARRAYS>(call, facts);
  if (facts.numbered || facts.totals()) place_in_grid(call, facts, layout);
  if (facts.totals() && std::count(layout.size, layout.size + 3, 0))
    return merge_totals(call, call.workspace(sizeof(StencilPartial)), 0);
  if (call.on_cpu()) return plan_stencil_on_cpu(call, facts, layout);

  int vector = 16;  // the cells in 16 bytes of the widest field
  for (int k = 0; k < ARRAYS; ++k)
    if (facts.is_field(k)) vector = std::min(vector, 16 / size_of(array_of(call, k).view.dtype));
  bool plain = true, aligned = true;
  for (int k = 0; k < ARRAYS; ++k) {
    plain &= is_plain(layout.fields[k], facts.radius, !facts.is_field(k));
    aligned &=
        plain && (!facts.is_field(k) || has_whole_vectors(call, k, layout.fields[k], vector));
  }
  const int kernel = !aligned + !plain;
  const StencilFacts::Patch& patch =
      facts.patches[call.device_info().warp == 1][vector == 2][kernel];
  choose_tile(layout, facts, patch, aligned ? vector : 1, aligned ? 16 : 16 / vector);

  // A thick slab has less to set up and reads fewer planes twice. With thin ones, neighbouring
  // blocks stay close enough in time to find one another's halos in L2.
  constexpr i64 kShortest = 4, kBlocksPerProcessor = 16;
  const i64 thin = (aligned ? 8 : 32) * (facts.totals() ? 2 : 1);  // a total adds to a block's cost
  const i64 longest = facts.radius > 1 || layout.size[ROW_AXIS] == 1 ? 32 : thin;
  const i64 tile_planes =
      layout.tiles_across.size * layout.tiles_down.size * layout.size[PLANE_AXIS];
  const i64 blocks = kBlocksPerProcessor * call.device_info().processors;
  i64 block_planes = std::clamp(tile_planes / blocks, kShortest, longest);
  block_planes = even_split(layout.size[PLANE_AXIS], block_planes);
  layout.block_planes =
      divide_up(block_planes + facts.warm_up, patch.planes) * patch.planes - facts.warm_up;
  launch_tiles(call, facts, kStencilKernels[kernel], int(layout.across.size) * layout.down, layout);
}

}  // namespace kw
