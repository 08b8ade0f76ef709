// Chooses the cells for a cutoff, and lays out a neighbour list.
#pragma once

#include <cmath>
#include <cstring>
#include <initializer_list>
#include <limits>

#include "lib/index/plan.h"

namespace kw {

#include "pairs/layout.h"

inline int most_buckets(i64 atoms) { return power_up_to(std::max<i64>(atoms, 64), 1 << 28); }

// `box` is null in open space. Cells are half the reach wide, which wastes fewer tests than whole
// ones, unless there would be more of them than buckets. Sparse atoms' cells are hashed, so that
// neither time nor memory depends on the empty space.
template <class A>
CellGrid<A> cell_grid(i64 atoms, const double* box, double cutoff, double skin) {
  constexpr double kRounding = 8 * std::numeric_limits<A>::epsilon();
  constexpr double kMostCells = 1 << 20;  // along an axis, so that rounding is less than a cell
  CellGrid<A> grid = {};
  grid.cutoff_squared = A(cutoff) * A(cutoff);
  grid.drift_squared = A(skin * skin / 4);
  grid.buckets = most_buckets(atoms);
  const double reach = (cutoff + skin) * (1 + kRounding);
  const auto cells_along = [&](int k, double edge) {
    return std::clamp(std::floor(box[k] / edge), 1.0, kMostCells);
  };
  const auto cells = [&](double edge) {
    return cells_along(0, edge) * cells_along(1, edge) * cells_along(2, edge);
  };
  double edge = reach / 2;
  while (edge < reach && (!box || cells(edge) > grid.buckets)) edge = std::min(edge * 1.05, reach);
  grid.hashed = !box || cells(edge) > grid.buckets;
  if (!grid.hashed) grid.buckets = i32(cells(edge));

  for (int k = 0; k < 3; ++k) {
    const double side = box ? A(box[k]) : 0;
    grid.cells[k] = box ? i32(cells_along(k, edge)) : 0;
    grid.box[k] = A(side);
    grid.half_box[k] = box ? A(side / 2) : std::numeric_limits<A>::infinity();
    grid.inverse_box[k] = box ? A(1 / side) : 0;
    grid.edge[k] = A(box ? side / grid.cells[k] : edge);
    grid.inverse_edge[k] = A(box ? grid.cells[k] / side : 1 / edge);
    grid.reach[k] = A(reach + kRounding * side);
    grid.reach_squared = std::max(grid.reach_squared, grid.reach[k] * grid.reach[k]);
  }
  return grid;
}

// The neighbour entries come last, and take whatever space is left.
inline ListParts list_parts(i64 atoms, i64 exclusions, i64 buckets, int real_words) {
  i64 used = 32;
  static_assert(sizeof(ListHeader) <= 32 * sizeof(i32));
  const auto take = [&](i64 words) {
    const i64 start = used;
    used += divide_up(words, 32) * 32;
    return start;
  };
  ListParts parts;
  parts.starts = take(buckets + 1);
  parts.subtotals = take(MOST_SORT_BLOCKS);
  parts.arrivals = take(2 * atoms);
  parts.unsorted = take(atoms);
  parts.sites = take(4 * real_words * (atoms + SITES_AT_ONCE));
  parts.heads = take(atoms);
  parts.links = take(4 * exclusions);
  parts.lengths = take(atoms);
  parts.entries = used;
  return parts;
}

// A hash of all that a list depends on besides arrays. It is never 0, which a new list has.
inline u64 list_signature(std::initializer_list<double> numbers) {
  u64 hash = 0;
  for (const double number : numbers) {
    u64 bits;
    std::memcpy(&bits, &number, sizeof bits);
    hash = (hash ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15u + 1;
    hash ^= hash >> 29;
  }
  return hash | 1;
}

}  // namespace kw
