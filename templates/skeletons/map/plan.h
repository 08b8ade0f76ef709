// Chooses a map's kernel from the layout of its arrays.
#pragma once

#include <cmath>
#include <cstring>

#include "lib/vector/plan.h"

namespace kw {

#include "map/layout.h"

// Which kernels a call's instance has on a GPU, and how wide they are, as skeletons/map.py decides.
struct MapDesign {
  u32 small = 0;
  int vector, vectors;
  bool transposes, is_brief;

  MapDesign(const Call& call, int output) {
    const Op& op = call.op;
    const Parameter& result = parameter_of(call, output);
    int bytes = 0;
    transposes = op.follows == 0;
    for (int k = 0; k < op.arrays.count; ++k) {
      const Parameter& array = parameter_of(call, k);
      const List<Term>& terms = array.terms;
      if (terms.count < result.terms.count && 2 * terms.count <= result.terms.count &&
          std::none_of(terms.begin(), terms.end(), [](const Term& term) { return term.many; }))
        small |= 1u << k;
      else
        bytes += size_of(call.declared_dtype(array));
      transposes |= array.pattern != result.pattern && std::strcmp(array.pattern, result.pattern);
    }
    vector = vector_length(call, ~small);
    vectors = KW_MAP_VECTORS(bytes * vector);
    is_brief =
        __builtin_popcount(op.declared) * __builtin_popcount(op.declared_choices) > 48 &&
        (info(call.dtype).family != Family::ieee || info(call.chosen).family != Family::ieee);
    transposes &= !is_brief;
  }
};

constexpr i64 kShortestTile = 16;  // tiles pay only if both sides are of some length

// The axis along which the first input that is transposed runs fastest, if its size is from `least`
// to `most`; or else 0.
template <int ARRAYS>
int transposed_axis(const Loop<ARRAYS>& loop, i64 least, i64 most = INT64_MAX) {
  for (int k = 0; k < ARRAYS && loop.rank > 1 && loop.axes[0].size >= kShortestTile; ++k) {
    const int axis = loop.fastest(k);
    const i64 size = loop.axes[axis].size;
    if (axis != 0 && loop.axes[0].step.of[k] != 0 && least <= size && size <= most) return axis;
  }
  return 0;
}

// Grows a tile to at most `capacity` elements. Each turn goes to the array that has the shortest
// runs in it so far, so a transpose gets squares, and short lines are taken many at a time. An
// array that is broadcast is small, and counts for much less.
template <int ARRAYS>
void grow_tile(const Loop<ARRAYS>& loop, i64 capacity, i64* tile) {
  for (i64 count = 1;;) {
    int grown = 0;
    double shortest = HUGE_VAL;
    for (int k = 0; k < ARRAYS; ++k) {
      const auto pace_of = [&](int a) { return pace(loop.axes[a], k); };
      int next = -1;  // its fastest axis that is not whole
      for (int a = 0; a < loop.rank; ++a)
        if (tile[a] < loop.axes[a].size && (next < 0 || pace_of(a) < pace_of(next))) next = a;
      if (next < 0) return;
      double run = 1;
      for (int a = 0; a < loop.rank; ++a) {
        const double size = loop.axes[a].size;
        run *= !loop.axes[a].step.of[k] ? size * size : pace_of(a) <= pace_of(next) ? tile[a] : 1;
      }
      if (run <= shortest) shortest = run, grown = next;
    }
    const i64 others = count / tile[grown];
    const i64 size = std::min({2 * tile[grown], loop.axes[grown].size, capacity / others});
    if (size == tile[grown]) return;
    tile[grown] = size, count = others * size;
  }
}

template <int ARRAYS>
void plan_map_on_cpu(Call& call, const Loop<ARRAYS>& loop) {
  constexpr i64 kTaskElements = 1 << 14, kLongLine = 256, kMostPacked = 4096;
  MapPacked<ARRAYS> layout;
  layout.reads = layout.writes = layout.packs = 0;
  u32 strided = 0;
  i64 bytes = 0, tile[MAX_AXES];
  for (int k = 0; k < ARRAYS; ++k) {
    const Argument& array = array_of(call, k);
    bytes += layout.bytes[k] = array.given ? size_of(array.view.dtype) : 0;
    layout.reads |= u32(parameter_of(call, k).read) << k;
    layout.writes |= u32(parameter_of(call, k).written) << k;
    strided |= u32(array.given && loop.axes[0].step.of[k] != 1) << k;
  }
  std::fill_n(tile, loop.rank, 1);
  if (!strided && (loop.rank == 1 || loop.axes[0].size >= kLongLine))
    tile[0] = std::min(loop.axes[0].size, kTaskElements);
  else
    grow_tile(loop, std::min(kMostPacked, MAP_PACKED_BYTES / bytes), tile);

  layout.rank = loop.rank;
  layout.tiles = layout.capacity = 1;
  bool is_ragged = false;  // some tiles are cut short along a faster axis
  for (int a = 0; a < loop.rank; ++a) {
    const auto [size, step] = loop.axes[a];
    layout.axes[a] = {size, tile[a], extent_of(size == tile[a] ? 1 : divide_up(size, tile[a])),
                      step};
    for (int k = 0; k < ARRAYS; ++k)
      if (tile[a] > 1 && layout.bytes[k] && (is_ragged || step.of[k] != layout.capacity))
        layout.packs |= 1u << k;
    is_ragged |= size != tile[a] && tile[a] > 1;
    layout.tiles *= layout.axes[a].tiles.size;
    layout.capacity *= i32(tile[a]);
  }
  layout.task_tiles = layout.tiles > 1 ? kTaskElements / layout.capacity : 1;
  call.launch_blocks("tiles", layout.tiles > 1 ? divide_up(layout.tiles, layout.task_tiles) : 1, 1,
                     layout);
}

// Launches the `interleaved` kernel with `axis` as the channels, if every array suits it.
template <int ARRAYS>
bool plan_interleaved_map(Call& call, const MapDesign& design, Loop<ARRAYS> pixels, int axis) {
  const auto channels = pixels.take(axis);
  pixels.join();
  Loop<ARRAYS> outer = pixels;
  const auto line = outer.take(0);
  if (channels.size > MAP_CHANNELS || line.size % design.vector) return false;
  MapStrided<ARRAYS> layout = {0, i32(channels.size), channels.step};
  for (int k = 0; k < ARRAYS; ++k) {
    auto vectors = line;
    if (channels.step.of[k] == 1 && line.step.of[k] == channels.size) {
      layout.interleaved |= 1u << k;
      layout.channel_step.of[k] = design.vector;
      vectors.step.of[k] = 1;
    }
    Loop<ARRAYS> starts = outer;
    starts.add({channels.size, layout.channel_step});
    if (design.small >> k & 1 ? line.step.of[k] != 0
                              : !has_aligned_lines(call, k, vectors, starts, design.vector))
      return false;
  }
  pixels.fill(layout.walk);
  call.launch_blocks("interleaved", divide_up(pixels.count(), MAP_THREADS * design.vector),
                     MAP_THREADS, layout);
  return true;
}

template <int ARRAYS>
void plan_tiled_map(Call& call, Loop<ARRAYS>& loop, int axis) {
  MapTiled<ARRAYS> layout;
  layout.transposed = 0;
  for (int k = 0; k < ARRAYS; ++k)
    layout.transposed |= u32(loop.fastest(k) == axis && loop.axes[0].step.of[k] != 0) << k;
  const auto lines = loop.take(axis), columns = loop.take(0);
  layout.columns = columns.size;
  layout.lines = lines.size;
  layout.column_step = columns.step;
  layout.line_step = lines.step;
  layout.across = extent_of(divide_up(columns.size, MAP_TILE));
  layout.down = extent_of(divide_up(lines.size, MAP_TILE));
  loop.fill(layout.outer);
  layout.has_pairs = true;
  for (int k = 0; k < ARRAYS; ++k) {
    const bool turns = layout.transposed >> k & 1;
    Loop<ARRAYS> others = loop;
    others.add(turns ? columns : lines);
    layout.has_pairs &= has_aligned_lines(call, k, turns ? lines : columns, others, 2);
  }
  call.launch_blocks("tiled", layout.across.size * layout.down.size * layout.outer.count,
                     MAP_THREADS, layout);
}

// The loop of arrays that are all C-contiguous in one shape is a single line. Finding that quickly
// is a fifth of the time that a small call takes.
template <int ARRAYS>
bool is_one_line(const Call& call, int output, Loop<ARRAYS>& loop) {
  const View& first = array_of(call, output).view;
  i64 count = 1;
  for (int axis = first.shape.size() - 1; axis >= 0; count *= first.shape[axis--])
    if (first.strides[axis] != count) return false;
  Offsets<ARRAYS> step;
  for (int k = 0; k < ARRAYS; ++k) {
    const Argument& array = array_of(call, k);
    step.of[k] = array.given;
    if (k != output && array.given &&
        (parameter_of(call, k).pattern != parameter_of(call, output).pattern ||
         array.view.shape != first.shape || array.view.strides != first.strides))
      return false;
  }
  loop.add({count, step});
  return true;
}

template <int ARRAYS>
void plan_map(Call& call) {
  const int output = first_output(call);
  Loop<ARRAYS> loop;
  if (!is_one_line(call, output, loop)) {
    loop = loop_over<ARRAYS>(call, output);
    loop.simplify(output);
  }
  if (call.on_cpu()) return plan_map_on_cpu(call, loop);
  const MapDesign design(call, output);
  // The iOS simulator, whose warps have one lane, has no room for a tile.
  if (const int axis = transposed_axis(loop, kShortestTile);
      axis && ARRAYS > 1 && !design.is_brief && call.device_info().warp > 1)
    return plan_tiled_map(call, loop, axis);

  const int vector = design.vector;
  const auto line = loop.axes[0];
  Loop<ARRAYS> outer;
  for (int i = 1; i < loop.rank; ++i) outer.add(loop.axes[i]);
  const bool may_repeat = !design.is_brief && ARRAYS - call.op.result_count > 1;
  bool aligned = true;
  u32 repeats = 0;
  for (int k = 0; k < ARRAYS; ++k) {
    if (has_aligned_lines(call, k, line, outer, vector)) continue;
    if (may_repeat && line.step.of[k] == 0)
      repeats |= 1u << k;
    else
      aligned = false;
  }
  if (aligned && !repeats && loop.rank == 1) {
    MapDense layout = {0, line.size};
    return call.launch_blocks("dense", divide_up(line.size, MAP_THREADS * design.vectors * vector),
                              MAP_THREADS, layout);
  }

  MapStrided<ARRAYS> layout;
  layout.channels = 1;
  layout.repeats = repeats;
  const auto launch = [&](const char* kernel, int per_thread) {
    loop.fill(layout.walk);
    call.launch_blocks(kernel, divide_up(layout.walk.count, MAP_THREADS * per_thread), MAP_THREADS,
                       layout);
  };
  if (design.is_brief) return launch("single", MAP_SINGLES);
  if (aligned && line.size % vector == 0) return launch("aligned", design.vectors * vector);
  if (design.transposes && loop.rank > 1) {
    const int axis = transposed_axis(loop, 2, kShortestTile - 1);
    if (plan_interleaved_map(call, design, loop, axis)) return;
    if (axis) {
      const auto channels = loop.take(axis);
      layout.channels = i32(channels.size);
      layout.channel_step = channels.step;
      return launch("single", MAP_SINGLES);
    }
  }

  // `ragged` cuts vectors from the flat index, across the ends of lines. So they are aligned in an
  // output that is dense. One that crosses several ends must stay in its plane.
  bool output_takes_vectors =
      (line.size >= vector || loop.rank <= 2 || line.size * loop.axes[1].size % vector == 0) &&
      has_aligned_lines(call, output, line, Loop<ARRAYS>(), vector);
  for (i64 i = 0, before = line.size; i < outer.rank; before *= outer.axes[i++].size)
    output_takes_vectors &= (outer.axes[i].step.of[output] - before) % vector == 0;
  if (ARRAYS == 1 || !output_takes_vectors) return launch("single", MAP_SINGLES);
  launch("ragged", vector * (vector == 8 ? int(RaggedVectors<ARRAYS, 8>::COUNT)
                                         : int(RaggedVectors<ARRAYS, 4>::COUNT)));
}

}  // namespace kw
