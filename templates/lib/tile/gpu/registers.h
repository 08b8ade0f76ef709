// What any GPU does with a whole Tile.

// Only the fragments of a 16-bit matrix unit are smaller than the accumulators that they come from.
// The others are made as they are used.
template <int R, int C>
struct Operand {
  typedef T Element;
  enum { ROWS = R, COLUMNS = C, IS_NARROWED = MatrixUnit::IS_HARDWARE && sizeof(T) == 2 };
  MatrixA<UnitElement> of[R / SLAB][IS_NARROWED ? C / MatrixUnit::K : 1];
  MatrixC<UnitElement> wide[R / SLAB][IS_NARROWED ? 1 : C / 16];
  int lane;

  FUNCTION void read(LOCAL MatrixA<UnitElement>* fragments, int first, int end, int k) const {
    UNROLL for (int slab = first; slab < end; ++slab) {
      LOCAL const Operand& self = *(LOCAL const Operand*)this;
      if (IS_NARROWED)
        fragments[slab] = self.of[slab][k / MatrixUnit::K];
      else
        a_from_c(fragments[slab], self.wide[slab][k / 16], k % 16 / MatrixUnit::K, lane);
    }
  }
};

// The warp's 16 x 16 entries of a slab, from column 16 n on.
template <class E, class S, int R, int C>
FUNCTION MatrixC<E> fragment_of(LOCAL const Tile<S, R, C>& tile, int slab, int n, u32 token) {
  MatrixC<E> part;
  UNROLL for (int r = 0; r < MatrixUnit::ROWS; ++r) {
    UNROLL for (int j = 0; j < MatrixUnit::COLUMNS; ++j) {
      const Row<R> row = {slab * MatrixUnit::ROWS + r, 0};
      const Column<C> column = {n * MatrixUnit::COLUMNS + j, 0, token};
      part.of[r][j] = tile(row, column);
    }
  }
  return part;
}

template <int R, int C>
FUNCTION Operand<R, C> operand_of(LOCAL Group& group, LOCAL const Tile<acc, R, C>& tile) {
  enum { PARTS = 16 / MatrixUnit::K };
  const u32 token = settle(group);
  Operand<R, C> operand;
  operand.lane = group.lane;
  UNROLL for (int slab = 0; slab < R / SLAB; ++slab) {
    UNROLL for (int k = 0; k < C / MatrixUnit::K; ++k) {
      const MatrixC<UnitElement> part = fragment_of<UnitElement>(tile, slab, k / PARTS, token);
      if (operand.IS_NARROWED) a_from_c(operand.of[slab][k], part, k % PARTS, group.lane);
      if (!operand.IS_NARROWED) operand.wide[slab][k / PARTS] = part;
    }
  }
  return operand;
}

template <class Operator, class S>
FUNCTION S merge_along_row(S value) {
  return matrix_row_reduce<Operator, UnitElement>(value);
}

// By shuffles within a warp, and then through shared memory, 64 columns at a time.
template <class Operator, int C, class S>
FUNCTION void merge_down_columns(LOCAL Group& group, LOCAL ColumnVector<C, S>& totals) {
  enum { SLOTS = Column<C>::SLOTS, AT_ONCE = 64 / MEMBERS };
  SHARED S* const scratch = (SHARED S*)(group.memory + SCRATCH_AT) + column_origin(group.lane);
  UNROLL for (int first = 0; first < SLOTS; first += AT_ONCE) {
    synchronize(group);
    UNROLL for (int j = 0; j < AT_ONCE && first + j < SLOTS; ++j) {
      S total = totals.of[first + j];
      UNROLL for (int g = 1; g < GROUPS; g *= 2)
        total = Operator::merge(total, shuffle_xor(total, MatrixUnit::map_lane(lane_of(g, 0))));
      if (row_origin(0, group.lane) == 0) scratch[group.warp * 64 + column_of(j)] = total;
    }
    synchronize(group);
    UNROLL for (int j = 0; j < AT_ONCE && first + j < SLOTS; ++j) {
      S total = scratch[column_of(j)];
      UNROLL for (int warp = 1; warp < WARPS; ++warp)
        total = Operator::merge(total, S(scratch[warp * 64 + column_of(j)]));
      totals.of[first + j] = total;
    }
  }
}

// Each thread stores its own entries: a run of adjacent ones at once, where the array allows.
template <class E, class Rows, bool IS_WRITTEN, class S, int R, int C>
FUNCTION void store_entries(LOCAL Group& group, Window<E, Rows, IS_WRITTEN> to,
                            LOCAL const Tile<S, R, C>& tile) {
  enum { RUN = MatrixUnit::RUN };
  const Interval rows = to.rows_inside(), columns = to.columns_inside();
  const Column<C> first = first_column(group, tile);
  const bool has_vectors = to.has_vectors(RUN) && columns.first == 0;
  const int start = columns.first - first.origin, end = columns.end - first.origin;
  UNROLL for (auto i = first_row(group, tile); i.slot < i.SLOTS; ++i.slot) {
    if (!rows.has(i)) continue;
    GLOBAL E* place = to.at(i, first);
    if (has_vectors) {
      UNROLL for (auto j = first; j.slot < j.SLOTS;) {
        const int offset = column_of(j.slot);
        Values<S, RUN> run;
        UNROLL for (int k = 0; k < RUN; ++k, ++j.slot)
          run.of[k] = tile(i, j);
        Vector<E, RUN> vector;
        round_into(vector, run);
        if (offset < end) store_aligned<RUN>(place + offset, vector);
      }
    } else {
      UNROLL for (auto j = first; j.slot < j.SLOTS; ++j.slot) {
        const int offset = column_of(j.slot);
        const S entry = tile(i, j);
        if (offset >= start && offset < end) kw::write_element(place, entry);
        place += (column_of(j.slot + 1) - offset) * to.column_stride;
      }
    }
  }
}

// The Tile's columns go to the window's rows.
template <class W, class S, int R, int C>
FUNCTION void store_columns(LOCAL Group& group, W to, LOCAL const Tile<S, R, C>& tile) {
  const Interval rows = to.rows_inside(), columns = to.columns_inside();
  UNROLL for (auto j = first_column(group, tile); j.slot < j.SLOTS; ++j.slot) {
    if (!rows.has(j)) continue;
    const auto line = to.at(j, 0);
    UNROLL for (auto i = first_row(group, tile); i.slot < i.SLOTS; ++i.slot)
      if (columns.has(i)) kw::write_element(line + i * to.column_stride, tile(i, j));
  }
}

// The turns of for_each_nonfinite, one for each of a thread's entries. -1 ends them. The entries
// rotate through the first, so that they stay in registers although the loop is not unrolled.
template <class S, int R, int C>
FUNCTION int first_turn(LOCAL Group& group, LOCAL const Tile<S, R, C>& tile) {
  S chains[4] = {};  // a product is finite only if both its factors are
  UNROLL for (auto j = first_column(group, tile); j.slot < j.SLOTS; j.slot += 2) {
    const Column<C> next = {j.slot + 1, j.origin, j.token};
    UNROLL for (auto i = first_row(group, tile); i.slot < i.SLOTS; ++i.slot)
      chains[(j.slot + i.slot) % 4] += tile(i, j) * tile(i, next);
  }
  return kw::isfinite(chains[0] + chains[1] + chains[2] + chains[3]) ? -1 : 0;
}

template <class S, int R, int C>
FUNCTION int next_turn(LOCAL Tile<S, R, C>& tile, int turn) {
  enum { ROWS = Row<R>::SLOTS, COUNT = ROWS * Column<C>::SLOTS };
  const S first = tile.of[0];
  UNROLL for (int e = 0; e < COUNT; ++e)
    tile.of[entry_index(e % ROWS, e / ROWS, R, C)] =
        e + 1 < COUNT ? tile.of[entry_index((e + 1) % ROWS, (e + 1) / ROWS, R, C)] : first;
  return turn + 1 < COUNT ? turn + 1 : -1;
}

template <class S, int R, int C>
FUNCTION int row_in_turn(LOCAL Group& group, LOCAL const Tile<S, R, C>&, int turn) {
  return row_origin(group.warp, group.lane) + row_of(turn % Row<R>::SLOTS);
}

template <class S, int R, int C>
FUNCTION int column_in_turn(LOCAL Group& group, LOCAL const Tile<S, R, C>&, int turn) {
  return group.warp % WARPS_N * 16 + column_origin(group.lane) + column_of(turn / Row<R>::SLOTS);
}

template <class S, int R, int C>
FUNCTION LOCAL S& entry_in_turn(LOCAL Tile<S, R, C>& tile, int) {
  return *(LOCAL S*)tile.of;
}

// A warp reads each of its columns once, and hands them round. Says whether it has.
template <int C, class S, class Array>
FUNCTION bool load_by_lanes(LOCAL Group& group, LOCAL ColumnVector<C, S>& to, Array array,
                            i64 first) {
  enum { PER_16 = MatrixUnit::COLUMNS, HELD = (C / WARPS_N + WARP - 1) / WARP };
  if (WARP < 16) return false;
  S held[HELD];
  UNROLL for (int h = 0; h < HELD; ++h) {
    const int own = h * WARP + group.lane;
    const i64 index = first + (own / 16 * WARPS_N + group.warp % WARPS_N) * 16 + own % 16;
    held[h] = u64(index) < u64(array.size(0)) ? S(array(index)) : S(0);
  }
  UNROLL for (int j = 0; j < Column<C>::SLOTS; ++j) {
    const int left = j / PER_16 * 16;
    to.of[j] = shuffle(held[left / WARP], left % WARP + MatrixUnit::column(group.lane, j % PER_16));
  }
  return true;
}
