// What the CPU does with a whole Tile.

// Narrow floats are multiplied as acc, so this is not rounded.
template <int R, int C>
struct Operand {
  typedef T Element;
  enum { ROWS = R, COLUMNS = C };
  alignas(64) acc of[R * C];
};

template <int R, int C>
FUNCTION Operand<R, C> operand_of(Group&, const Tile<acc, R, C>& tile) {
  Operand<R, C> operand;
  SIMD for (int k = 0; k < R * C; ++k)
    operand.of[k] = tile.of[k];
  return operand;
}

template <class Operator, class S>
FUNCTION S merge_along_row(S value) {
  return value;
}

template <class Operator, int C, class S>
FUNCTION void merge_down_columns(Group&, ColumnVector<C, S>&) {}

template <class W, class S, int R, int C>
FUNCTION bool store_async(Group&, W, const Tile<S, R, C>&, int) {
  return false;
}

template <class W, class S, int R, int C>
__attribute__((noinline)) void store_entries(Group&, W to, const Tile<S, R, C>& tile) {
  const Interval rows = to.rows_inside(), columns = to.columns_inside();
  const int count = min(columns.end, C) - columns.first;
  for (int top = 0; top < min(rows.end, R) && count > 0; top += 4) {
    alignas(64) S lines[4][C];
    for (int j = 0; j < C; j += 4) transpose_lines<4>(tile.of + j * R + top, R, lines[0] + j, C);
    for (int i = max(top, rows.first); i < min(top + 4, rows.end); ++i)
      scatter(lines[i - top] + columns.first, count, to.at(i, columns.first), to.column_stride);
  }
}

// The Tile's columns go to the window's rows.
template <class W, class S, int R, int C>
FUNCTION void store_columns(Group&, W to, const Tile<S, R, C>& tile) {
  const Interval rows = to.rows_inside(), columns = to.columns_inside();
  const int count = min(columns.end, R) - columns.first;
  for (int j = rows.first; j < min(rows.end, C) && count > 0; ++j)
    scatter(tile.of + j * R + columns.first, count, to.at(j, columns.first), to.column_stride);
}

template <class S, int R, int C, class W>
__attribute__((noinline)) void load_entries(Group&, Tile<S, R, C>& tile, W from) {
  const Interval rows = from.rows_inside(), columns = from.columns_inside();
  const int count = min(columns.end, C) - columns.first;
  alignas(64) S lines[4][C] = {};
  for (int top = 0; top < R; top += 4) {
    for (int i = top; i < top + 4 && count > 0; ++i) {
      if (rows.has(i))
        gather(from.at(i, columns.first), from.column_stride, count,
               lines[i - top] + columns.first);
      else
        __builtin_memset(lines[i - top], 0, sizeof lines[0]);
    }
    for (int j = 0; j < C; j += 4) transpose_lines<4>(lines[0] + j, C, tile.of + j * R + top, R);
  }
}

// The turns of for_each_nonfinite, one for each entry. -1 ends them.
template <class S, int R, int C>
FUNCTION int first_turn(Group&, const Tile<S, R, C>& tile) {
  return all_finite(tile.of, R * C) ? -1 : 0;
}

template <class S, int R, int C>
FUNCTION int next_turn(Tile<S, R, C>&, int turn) {
  return turn + 1 < R * C ? turn + 1 : -1;
}

template <class S, int R, int C>
FUNCTION int row_in_turn(Group&, const Tile<S, R, C>&, int turn) {
  return turn % R;
}

template <class S, int R, int C>
FUNCTION int column_in_turn(Group&, const Tile<S, R, C>&, int turn) {
  return turn / R;
}

template <class S, int R, int C>
FUNCTION S& entry_in_turn(Tile<S, R, C>& tile, int turn) {
  return tile.of[turn];
}
