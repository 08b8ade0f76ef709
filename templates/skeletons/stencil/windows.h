// 2.5-D blocking: a block sweeps a 2-D tile through the planes, and reads each element of a field
// from memory once.
//
// A thread keeps its own cells in a sliding window of registers, for as many planes as the body
// reaches. Cells of other rows and columns pass through a tile in shared memory, round which the
// block loads a halo, and then stay in registers too. Each step's loads are issued a step early.

// A thread's register tile: in one step it computes PLANES by ROWS vectors, of COLUMNS cells each.
// MAY_WRAP has a bit for each axis that some call may make periodic. HALO is the most vectors in a
// tile's halo.
template <class I, int MAY_WRAP_, int COLUMNS_, int PLANES_, int ROWS_, int THREADS, int HALO>
struct Patch {
  typedef I Index;
  enum {
    MAY_WRAP = MAY_WRAP_,
    COLUMNS = COLUMNS_,
    PLANES = PLANES_,
    ROWS = ROWS_,
    HALO_LOADS = HALO ? (HALO + THREADS - 1) / THREADS : 1,
    SLOTS = THREADS * ROWS + HALO,  // in a plane of a tile
  };
};

// How far the body reads in one field. FIRST to LAST are the planes of all its taps, relative to
// the cell's. NEAR_FIRST to NEAR_LAST are those of the taps in other rows or columns, which need
// shared memory. UP and DOWN are the halo in rows, and LEFT and RIGHT in vectors.
template <class P, int FIRST_, int LAST_, int NEAR_FIRST_, int NEAR_LAST_, int UP_, int DOWN_,
          int LEFT_, int RIGHT_>
struct Reach {
  enum {
    FIRST = FIRST_,
    LAST = LAST_,
    NEAR_FIRST = NEAR_FIRST_,
    NEAR_LAST = NEAR_LAST_,
    UP = UP_,
    DOWN = DOWN_,
    LEFT = (LEFT_ + P::COLUMNS - 1) / P::COLUMNS,
    RIGHT = (RIGHT_ + P::COLUMNS - 1) / P::COLUMNS,
    KEPT = LAST - FIRST,  // planes that stay from one step to the next
    NEAR_KEPT = NEAR_LAST - NEAR_FIRST,
    IS_SHARED = UP + DOWN + LEFT + RIGHT > 0,
  };
};

// A thread's place in its block's tile. Rows and vectors count from the tile's first cell.
template <class P>
struct Tile {
  typename P::Index first_row, first_column;
  int rows, vectors, pitch;
  int origin;  // the first cell's slot
  int row, vector;
  int halo_row[P::HALO_LOADS], halo_vector[P::HALO_LOADS];
};

// Finds a thread's own cells, and the halo vectors that it loads. Those are numbered through the
// rows above and below the tile, and then through the ends of the tile's own rows.
template <class Halo, class P, int ARRAYS>
FUNCTION void find_tile(LOCAL Tile<P>& tile, PARAMETER StencilLayout<ARRAYS>& layout, i64 down,
                        i64 across, int thread_index) {
  tile.rows = layout.down * P::ROWS;
  tile.vectors = int(layout.across.size);
  tile.pitch = int(layout.pitch.size);
  tile.first_row = down * tile.rows;
  tile.first_column = across * tile.vectors * P::COLUMNS;
  tile.origin = Halo::UP * tile.pitch + Halo::LEFT;
  const int thread_row = divide_narrow(thread_index, layout.across);
  tile.row = thread_row * P::ROWS;
  tile.vector = thread_index - thread_row * tile.vectors;
  UNROLL for (int h = 0; h < P::HALO_LOADS; ++h) {
    const int index = thread_index + h * layout.down * tile.vectors;
    const int beside = index - (Halo::UP + Halo::DOWN) * tile.pitch;
    if (beside < 0) {
      const int line = divide_narrow(index, layout.pitch);
      tile.halo_row[h] = line - Halo::UP + (line < Halo::UP ? 0 : tile.rows);
      tile.halo_vector[h] = index - line * tile.pitch - Halo::LEFT;
    } else {
      const int line = divide_narrow(beside, layout.sides),
                side = beside - line * (Halo::LEFT + Halo::RIGHT);
      const bool exists = Halo::LEFT + Halo::RIGHT > 0 && line < tile.rows;
      tile.halo_row[h] = exists ? line : tile.rows + Halo::DOWN;
      tile.halo_vector[h] = side - Halo::LEFT + (side < Halo::LEFT ? 0 : tile.vectors);
    }
  }
}

// The offset that marks a cell outside the field.
FUNCTION i32 nowhere(i32) { return -1; }
FUNCTION i64 nowhere(i64) { return i64(u64(1) << 63); }

template <class Index>
FUNCTION Index offset_of(PARAMETER StencilField& field, Index row, Index column) {
  if (!is_on(row, field.axes[ROW_AXIS]) || !is_on(column, field.axes[COLUMN_AXIS]))
    return nowhere(row);
  const Index step = sizeof(Index) == 8 ? Index(field.axes[COLUMN_AXIS].stride) : 1;
  return row * Index(field.axes[ROW_AXIS].stride) + column * step;
}

template <class P>
FUNCTION typename P::Index source_of(PARAMETER StencilField& field, LOCAL const Tile<P>& tile,
                                     int row, int vector) {
  typename P::Index down = tile.first_row + row, across = tile.first_column + vector * P::COLUMNS;
  if (P::MAY_WRAP >> ROW_AXIS & 1) down = wrapped(down, field.axes[ROW_AXIS]);
  if (P::MAY_WRAP >> COLUMN_AXIS & 1) across = wrapped(across, field.axes[COLUMN_AXIS]);
  return offset_of(field, down, across);
}

// A field's next plane. Stepping a pointer leaves each access a single addition to do.
template <class E, class P>
struct Cursor {
  GLOBAL const E* data;
  GLOBAL const E* start;
  typename P::Index plane;
};

template <class E, class P>
FUNCTION void seek(LOCAL Cursor<E, P>& cursor, GLOBAL const E* data, PARAMETER StencilAxis& planes,
                   typename P::Index plane) {
  NO_UNROLL while (P::MAY_WRAP >> PLANE_AXIS & 1 && planes.period > 0 && !is_on(plane, planes))
    plane = wrapped(plane, planes);
  cursor.data = data;
  cursor.start = data + i64(plane) * planes.stride;
  cursor.plane = plane;
}

// Reads a vector at each offset in the next plane. One that is past a non-periodic edge is zeros.
template <int COUNT, class E, class P>
FUNCTION void read_plane(LOCAL Vector<E, P::COLUMNS>* vectors, LOCAL Cursor<E, P>& cursor,
                         PARAMETER StencilAxis& planes, LOCAL const typename P::Index* at,
                         bool wanted) {
  UNROLL for (int i = 0; i < COUNT; ++i) {
    vectors[i] = {};
    if (wanted & is_on(cursor.plane, planes) & (at[i] != nowhere(at[i])))
      vectors[i] = load_aligned<P::COLUMNS>(cursor.start + at[i]);
  }
  const bool wraps =
      P::MAY_WRAP >> PLANE_AXIS & 1 && cursor.plane + 1 == typename P::Index(planes.period);
  cursor.plane = wraps ? 0 : cursor.plane + 1;
  cursor.start = wraps ? cursor.data : cursor.start + planes.stride;
}

// A vector in shared memory. Its alignment makes its words one access.
template <class E, int N>
struct alignas(4 * VectorTraits<E, N>::WORDS) Slot {
  u32 word[VectorTraits<E, N>::WORDS];
};

template <class E, int N>
FUNCTION void to_slot(SHARED Slot<E, N>* slot, Vector<E, N> vector) {
  UNROLL for (int w = 0; w < VectorTraits<E, N>::WORDS; ++w)
    slot->word[w] = vector.word[w];
}

template <class E, int N>
FUNCTION Vector<E, N> from_slot(SHARED Slot<E, N>* slot) {
  Vector<E, N> vector;
  UNROLL for (int w = 0; w < VectorTraits<E, N>::WORDS; ++w)
    vector.word[w] = slot->word[w];
  return vector;
}

// A thread's sliding window on one input: its `own` cells, those `near` them, and the `next` step's
// prefetched loads. The compiler drops each entry that no tap reads.
template <class E, class P, class R>
struct Window {
  typedef Vector<E, P::COLUMNS> Cells;
  Cursor<E, P> own_cursor, halo_cursor;
  typename P::Index own_at[P::ROWS], halo_at[P::HALO_LOADS];
  int halo_slot[P::HALO_LOADS];  // negative where the body does not reach
  Cells own[R::KEPT + P::PLANES][P::ROWS];
  Cells near[R::NEAR_KEPT + P::PLANES][R::UP + P::ROWS + R::DOWN][R::LEFT + 1 + R::RIGHT];
  Cells next_own[P::PLANES][P::ROWS], next_halo[P::PLANES][P::HALO_LOADS];
};

// Issues the next step's loads, if there is one. They are predicated: behind a branch they would be
// waited for at once, to be copied to the registers that its other arm uses.
template <class E, class P, class R>
FUNCTION void prefetch(LOCAL Window<E, P, R>& window, PARAMETER StencilField& field, bool wanted) {
  PARAMETER StencilAxis& planes = field.axes[PLANE_AXIS];
  UNROLL for (int p = 0; p < P::PLANES; ++p) {
    read_plane<P::ROWS>(window.next_own[p], window.own_cursor, planes, window.own_at, wanted);
    if (R::IS_SHARED != 0)
      read_plane<P::HALO_LOADS>(window.next_halo[p], window.halo_cursor, planes, window.halo_at,
                                wanted);
  }
}

// The prologue: fills a window as the step before `plane` would have left it, except for `near`,
// which the warm-up steps fill.
template <class E, class P, class R>
FUNCTION void open(LOCAL Window<E, P, R>& window, GLOBAL const E* data,
                   PARAMETER StencilField& field, LOCAL const Tile<P>& tile,
                   typename P::Index plane) {
  UNROLL for (int r = 0; r < P::ROWS; ++r)
    window.own_at[r] = source_of(field, tile, tile.row + r, tile.vector);
  UNROLL for (int h = 0; h < P::HALO_LOADS; ++h) {
    const int row = tile.halo_row[h], vector = tile.halo_vector[h];
    const bool is_read = row >= -R::UP && row < tile.rows + R::DOWN && vector >= -R::LEFT &&
                         vector < tile.vectors + R::RIGHT;
    window.halo_slot[h] = is_read ? tile.origin + row * tile.pitch + vector : -1;
    window.halo_at[h] = is_read ? source_of(field, tile, row, vector) : nowhere(plane);
  }
  PARAMETER StencilAxis& planes = field.axes[PLANE_AXIS];
  seek(window.own_cursor, data, planes, plane + R::FIRST);
  seek(window.halo_cursor, data, planes, plane + R::NEAR_LAST);
  UNROLL for (int p = 0; p < R::KEPT; ++p)
    read_plane<P::ROWS>(window.own[P::PLANES + p], window.own_cursor, planes, window.own_at, true);
  prefetch(window, field, true);
}

// Shifts the window by a step, and appends the prefetched planes.
template <class E, class P, class R>
FUNCTION void slide(LOCAL Window<E, P, R>& window) {
  UNROLL for (int r = 0; r < P::ROWS; ++r) {
    UNROLL for (int p = 0; p < R::KEPT; ++p)
      window.own[p][r] = window.own[p + P::PLANES][r];
    UNROLL for (int p = 0; p < P::PLANES; ++p)
      window.own[R::KEPT + p][r] = window.next_own[p][r];
  }
}

template <class E, class P, class R>
FUNCTION void write_shared(LOCAL Window<E, P, R>& window, SHARED Slot<E, P::COLUMNS>* slots,
                           LOCAL const Tile<P>& tile) {
  UNROLL for (int p = 0; p < P::PLANES; ++p, slots += P::SLOTS) {
    UNROLL for (int r = 0; r < P::ROWS; ++r) {
      to_slot(slots + tile.origin + (tile.row + r) * tile.pitch + tile.vector,
              window.own[p + R::NEAR_LAST - R::FIRST][r]);
    }
    UNROLL for (int h = 0; h < P::HALO_LOADS; ++h) {
      if (window.halo_slot[h] >= 0) to_slot(slots + window.halo_slot[h], window.next_halo[p][h]);
    }
  }
}

template <class E, class P, class R>
FUNCTION void read_shared(LOCAL Window<E, P, R>& window, SHARED Slot<E, P::COLUMNS>* slots,
                          LOCAL const Tile<P>& tile) {
  UNROLL for (int r = 0; r < R::UP + P::ROWS + R::DOWN; ++r) {
    const int line = tile.origin + (tile.row + r - R::UP) * tile.pitch + tile.vector - R::LEFT;
    UNROLL for (int c = 0; c < R::LEFT + 1 + R::RIGHT; ++c) {
      UNROLL for (int p = 0; p < R::NEAR_KEPT; ++p)
        window.near[p][r][c] = window.near[p + P::PLANES][r][c];
      UNROLL for (int p = 0; p < P::PLANES; ++p)
        window.near[R::NEAR_KEPT + p][r][c] = from_slot(slots + p * P::SLOTS + line + c);
    }
  }
}

// The cell at a place that is known once the loops are unrolled, counted from the patch's first.
template <class E, class P, class R>
FUNCTION auto cell(LOCAL const Window<E, P, R>& window, int plane, int row, int column) {
  const int across = column + R::LEFT * P::COLUMNS;
  if (row >= 0 && row < P::ROWS && column >= 0 && column < P::COLUMNS)
    return element(window.own[plane - R::FIRST][row], column);
  return element(window.near[plane - R::NEAR_FIRST][row + R::UP][across / P::COLUMNS],
                 across % P::COLUMNS);
}

// Where a thread's cells of one result go.
template <class E, class P>
struct Target {
  GLOBAL E* start;  // of the next plane
  typename P::Index at[P::ROWS];
};

template <class E, class P>
FUNCTION void open(LOCAL Target<E, P>& target, GLOBAL E* data, PARAMETER StencilField& field,
                   LOCAL const Tile<P>& tile, typename P::Index plane) {
  target.start = data + i64(plane) * field.axes[PLANE_AXIS].stride;
  UNROLL for (int r = 0; r < P::ROWS; ++r) {
    target.at[r] = offset_of(field, tile.first_row + tile.row + r,
                             tile.first_column + tile.vector * P::COLUMNS);
  }
}

template <class E, class P, class A>
FUNCTION void write_plane(LOCAL Target<E, P>& target, PARAMETER StencilField& field, bool exists,
                          LOCAL const Values<A, P::COLUMNS>* rows) {
  UNROLL for (int r = 0; r < P::ROWS; ++r) {
    Vector<E, P::COLUMNS> vector;
    round_into(vector, rows[r]);
    if (exists & (target.at[r] != nowhere(target.at[r])))
      store_aligned<P::COLUMNS>(target.start + target.at[r], vector);
  }
  target.start += field.axes[PLANE_AXIS].stride;
}
