// A window: an array as seen from one corner of a matrix in it. It has no size of its own, and
// takes that of the tile which is loaded from it or stored to it.

// Says where a matrix's rows start. skeletons/tile/indices.h has another struct like it.
struct EvenRows {
  i64 stride;

  FUNCTION i64 offset(i64 row) const { return row * stride; }
  FUNCTION bool start_at_multiples_of(int n) const { return stride % n == 0; }
};

// Those of a window's rows, or columns, that lie inside its array.
struct Interval {
  int first, end;

  FUNCTION bool has(int index) const { return index >= first && index < end; }
};

FUNCTION Interval interval_from(i64 corner, i64 size) {
  const i64 beyond_any_tile = 1 << 20;
  const Interval inside = {int(min(max(-corner, i64(0)), beyond_any_tile)),
                           int(min(max(size - corner, i64(0)), beyond_any_tile))};
  return inside;
}

template <class E, class Rows, bool IS_WRITTEN>
struct Window {
  GLOBAL E* matrix;
  Rows rows;
  i64 column_stride;
  i64 height, width;  // of the matrix. The height is 0 if the array has no such matrix
  i64 row, column;    // the corner
  // For TMA: the matrix's coordinates, which of the kernel's tensor maps serve it, or -1, and the
  // rows of a load's box.
  int plane[2], load_map, store_map, box_rows;
  bool is_row;  // it is a skeleton's view whose rows are broadcast, and TMA loads only the first

  FUNCTION Interval rows_inside() const { return interval_from(row, height); }
  FUNCTION Interval columns_inside() const { return interval_from(column, width); }

  FUNCTION GLOBAL E* at(int i, int j) const {
    return matrix + rows.offset(row + i) + (column + j) * column_stride;
  }

  // Whether each n columns from the corner on are one aligned vector, all inside or all outside.
  FUNCTION bool has_vectors(int n) const {
    return column_stride == 1 && rows.start_at_multiples_of(n) && (column | width) % n == 0 &&
           address_of((GLOBAL const E*)matrix) % (n * sizeof(E)) == 0;
  }
};

template <class W>
struct TransposedWindow {
  W plain;

  FUNCTION Interval rows_inside() const { return plain.columns_inside(); }
  FUNCTION Interval columns_inside() const { return plain.rows_inside(); }
  FUNCTION auto at(int i, int j) const { return plain.at(j, i); }
};
