// The tiles. A thread holds some of a Tile's rows and some of its columns, which it numbers by
// slots. In an unrolled loop a slot is a constant, and so names a register.

// The indices that for_each gives. As a number, each is the position in the tile.
template <int R>
struct Row {
  static_assert(R > 0 && R % (WARPS_N * SLAB) == 0,
                "the rows must be a multiple of 16 for each warp");
  enum { SLOTS = R / ROW_THREADS };
  int slot, origin;

  FUNCTION operator int() const { return origin + row_of(slot); }
};

template <int C>
struct Column {
  static_assert(C > 0 && C % 16 == 0, "the columns must be a multiple of 16");
  enum { SLOTS = C / COLUMN_THREADS };
  int slot, origin;
  u32 token;  // from settle(), so no entry is reached before its products have finished

  FUNCTION operator int() const { return origin + column_of(slot); }
};

template <class E, int R, int C>
struct Tile {
  static_assert(AreSame<E, acc>::VALUE || AreSame<E, f32>::VALUE || AreSame<E, i32>::VALUE,
                "a Tile holds acc, f32 or i32; cast<T> makes an operand of one");
  static_assert(R > 0 && R % (WARPS_N * SLAB) == 0,
                "a Tile's rows must be a multiple of 16 for each warp");
  static_assert(C > 0 && C % 16 == 0, "a Tile's columns must be a multiple of 16");
  static_assert(R * C * sizeof(E) <= MOST_TILE_BYTES,
                "this Tile does not fit in registers: make it smaller, or use more warps");
  alignas(TILE_ALIGNMENT) E of[R / ROW_THREADS * (C / COLUMN_THREADS)];

  Tile() = default;
  Tile(LOCAL const Tile&) = delete;  // a product may still be writing it
  void operator=(LOCAL const Tile&) = delete;

  template <int I, int J>
  FUNCTION LOCAL E& operator()(Row<I> i, Column<J> j) {
    static_assert(I == R && J == C, "this Tile has another shape than the for_each's");
    LOCAL E& entry = *(LOCAL E*)(of + entry_index(i.slot, j.slot, R, C));
    order_after(j.token, entry);
    return entry;
  }

  template <int I, int J>
  FUNCTION E operator()(Row<I> i, Column<J> j) const {
    static_assert(I == R && J == C, "this Tile has another shape than the for_each's");
    E entry = of[entry_index(i.slot, j.slot, R, C)];
    order_after(j.token, entry);
    return entry;
  }
};

// A number for each row or column. Every thread that has a part of it has a copy.
template <class Index, class E>
struct TileVector {
  static_assert(AreSame<E, acc>::VALUE || AreSame<E, f32>::VALUE || AreSame<E, i32>::VALUE,
                "a vector holds acc, f32 or i32");
  alignas(TILE_ALIGNMENT) E of[Index::SLOTS];

  template <class I>
  FUNCTION LOCAL E& operator()(I index) {
    static_assert(AreSame<I, Index>::VALUE, "this vector takes a for_each's index of its own size");
    return *(LOCAL E*)(of + index.slot);
  }

  template <class I>
  FUNCTION E operator()(I index) const {
    static_assert(AreSame<I, Index>::VALUE, "this vector takes a for_each's index of its own size");
    return of[index.slot];
  }
};

template <int R, class E = acc>
using RowVector = TileVector<Row<R>, E>;
template <int C, class E = acc>
using ColumnVector = TileVector<Column<C>, E>;

// A row of a Shared tile, as for_each gives it to a gather.
template <int R, int LEAST = 1>
struct GatheredRow;

template <class E, int R, int C, int LEAST = 1>
struct SharedRow {
  typedef SharedLayout<E, R, C> Stored;
  SHARED char* memory;
  int row;

  FUNCTION SHARED typename Stored::Held* at(int j) const { return Stored::at(memory, row, j); }
};

// Refers to an R x C tile in shared memory. A transposed one is stored as C x R.
template <class E, int R, int C, bool TRANSPOSED = false>
struct Shared {
  typedef E Element;
  typedef SharedLayout<E, TRANSPOSED ? C : R, TRANSPOSED ? R : C> Stored;
  enum { ROWS = R, COLUMNS = C, IS_TRANSPOSED = TRANSPOSED };
  SHARED char* memory;

  FUNCTION SHARED typename Stored::Held* at(int i, int j) const {
    return Stored::at(memory, TRANSPOSED ? j : i, TRANSPOSED ? i : j);
  }

  FUNCTION typename DTypeTraits<E>::Value operator()(int i, int j) const {
    CHECK_INDEX("a Shared tile", 0, i, R);
    CHECK_INDEX("a Shared tile", 1, j, C);
    return typename DTypeTraits<E>::Value(*at(i, j));
  }

  template <int I, int LEAST>
  FUNCTION SharedRow<E, R, C, LEAST> operator()(GatheredRow<I, LEAST> i) const {
    static_assert(I == R && !TRANSPOSED, "this tile has other rows than the for_each's");
    return {memory, i};
  }
};

template <class S, int COUNT, int BYTES>
struct SharedArray {
  SHARED char* memory;

  FUNCTION S operator[](int index) const {
    CHECK_INDEX("an array of Shared tiles", 0, index, COUNT);
    return {memory + index * BYTES};
  }
};

// What for_each starts from.
template <class E, int R, int C>
FUNCTION Row<R> first_row(LOCAL Group& group, LOCAL const Tile<E, R, C>&) {
  return {0, row_origin(group.warp, group.lane)};
}

template <class E, int R, int C>
FUNCTION Column<C> first_column(LOCAL Group& group, LOCAL const Tile<E, R, C>&) {
  return {0, group.warp % WARPS_N * 16 + column_origin(group.lane), settle(group)};
}

template <int R, class E>
FUNCTION Row<R> first_index(LOCAL Group& group, LOCAL const RowVector<R, E>&) {
  return {0, row_origin(group.warp, group.lane)};
}

template <int C, class E>
FUNCTION Column<C> first_index(LOCAL Group& group, LOCAL const ColumnVector<C, E>&) {
  return {0, group.warp % WARPS_N * 16 + column_origin(group.lane), settle(group)};
}
