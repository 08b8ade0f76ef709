// What a template calls. Each checks its shapes, and leaves the work to the target's files. The
// tool passes the first argument.

template <class E, int R, int C, bool TRANSPOSED>
FUNCTION Shared<E, C, R, !TRANSPOSED> transposed(Shared<E, R, C, TRANSPOSED> tile) {
  return {tile.memory};
}

template <class E, class Rows, bool IS_WRITTEN>
FUNCTION TransposedWindow<Window<E, Rows, IS_WRITTEN>> transposed(Window<E, Rows, IS_WRITTEN> w) {
  return {w};
}

template <class E, class W>
FUNCTION W loadable(LOCAL Producer&, TransposedWindow<W> from) {
  static_assert(sizeof(E) == 0,
                "a Shared tile is loaded as the array lies: transpose the tile, not the window");
  return from.plain;
}

// TMA's rules hold on every backend, so that any check finds a breach of them.
template <class E, class F, class Rows, bool IS_WRITTEN>
FUNCTION Window<F, Rows, IS_WRITTEN> loadable(LOCAL Producer& producer,
                                              Window<F, Rows, IS_WRITTEN> from) {
  static_assert(AreSame<E, F>::VALUE, "a Shared tile must have the dtype of its array");
  const int excess = int(from.column) & (16 / sizeof(E) - 1);
  if (excess) kw_report_fault(0, producer.faults, MISALIGNED_WINDOW, from.column);
  from.column -= excess;
  return from;
}

template <class E, int R, int C, class W>
FUNCTION void load(LOCAL Producer& producer, Shared<E, R, C> to, W from) {
  start_copy<false>(producer, to, loadable<E>(producer, from));
}

template <class E, int R, int C, class W>
FUNCTION void load_multicast(LOCAL Producer& producer, Shared<E, R, C> to, W from) {
  start_copy<true>(producer, to, loadable<E>(producer, from));
}

template <class E, int R, int C, int LEAST, class W>
FUNCTION void load(LOCAL Producer& producer, SharedRow<E, R, C, LEAST> to, W from) {
  start_copy(producer, to, loadable<E>(producer, from));
}

template <class E, int R, int C, class W>
FUNCTION void load(LOCAL Group&, Shared<E, R, C>, W) {
  static_assert(R < 0, "a Shared tile is loaded in the block load or load_kept");
}

template <class S, int R, int C, class W>
FUNCTION void load(LOCAL Group& group, LOCAL Tile<S, R, C>& to, W from) {
  const Interval rows = from.rows_inside(), columns = from.columns_inside();
  KW_EACH_SLOT for (auto i = first_row(group, to); i.slot < i.SLOTS; ++i.slot) {
    KW_EACH_SLOT for (auto j = first_column(group, to); j.slot < j.SLOTS; ++j.slot)
      to(i, j) =
          rows.has(i) && columns.has(j) ? kw::convert<S>(kw::read_element(from.at(i, j))) : S(0);
  }
}

template <class Vector, class Array>
FUNCTION bool load_by_lanes(LOCAL Group&, LOCAL Vector&, Array, i64) {
  return false;
}

// From an array of one term. An index outside it gives 0.
template <class Index, class S, class Array>
FUNCTION void load(LOCAL Group& group, LOCAL TileVector<Index, S>& to, Array array, i64 first) {
  if (load_by_lanes(group, to, array, first)) return;
  KW_EACH_SLOT for (auto i = first_index(group, to); i.slot < i.SLOTS; ++i.slot)
    to(i) = u64(first + i) < u64(array.size(0)) ? S(array(first + i)) : S(0);
}

template <class E, class Rows, bool IS_WRITTEN, class S, int R, int C>
FUNCTION void store(LOCAL Group& group, Window<E, Rows, IS_WRITTEN> to,
                    LOCAL const Tile<S, R, C>& from, i64 rows = R) {
  static_assert(IS_WRITTEN, "this array is an input, so it cannot be stored to");
  if (store_async(group, to, from, int(max(min(rows, i64(R)), i64(0))))) return;
  if (rows < R) to.height = min(to.height, to.row + rows);
  store_entries(group, to, from);
}

template <class E, class Rows, bool IS_WRITTEN, class S, int R, int C>
FUNCTION void store(LOCAL Group& group, TransposedWindow<Window<E, Rows, IS_WRITTEN>> to,
                    LOCAL const Tile<S, R, C>& from) {
  static_assert(IS_WRITTEN, "this array is an input, so it cannot be stored to");
  if (!store_async(group, to, from, R)) store_columns(group, to.plain, from);
}

template <class E, class S, int R, int C>
FUNCTION Operand<R, C> cast(LOCAL Group& group, LOCAL const Tile<S, R, C>& tile) {
  static_assert(sizeof(E) > 1 && sizeof(T) > 1, "an 8-bit operand is a Shared tile, not a cast");
  static_assert(AreSame<E, T>::VALUE, "an operand in registers is T, so this must be cast<T>");
  static_assert(AreSame<S, acc>::VALUE, "cast<T> takes a Tile of acc");
  return operand_of(group, tile);
}

template <class E, int R, int C, bool TRANSPOSED, int PARTS>
FUNCTION Operand<R, 2 * C> dequantize(LOCAL Group& group, Shared<E, R, C, TRANSPOSED> codes,
                                      LOCAL const RowVector<R, i32> (&zeros)[PARTS],
                                      LOCAL const RowVector<R> (&scales)[PARTS]) {
  static_assert(AreSame<E, u8>::VALUE && !TRANSPOSED && sizeof(T) > 1,
                "dequantize takes a Shared tile of u8, as it was loaded, and T is not 8-bit");
  static_assert(C % (16 * PARTS) == 0, "each zero and scale serves a multiple of 32 columns");
  return unpack_nibbles<PARTS>(group, T(), codes, zeros, scales);
}

template <bool>
struct AreBytes {};

template <bool ADDS, class S, int R, int C, class A, class B>
FUNCTION void checked_product(LOCAL Group& group, LOCAL Tile<S, R, C>& c, LOCAL const A& a, B b,
                              AreBytes<false>) {
  static_assert(AreSame<S, acc>::VALUE, "a product of T goes into a Tile of acc");
  start_product<ADDS>(group, c, a, b);
}

// wgmma's rules hold on every target, so that any check finds a breach of them.
template <bool ADDS, class S, int R, int C, class A, class B>
FUNCTION void checked_product(LOCAL Group& group, LOCAL Tile<S, R, C>& c, A a, B b,
                              AreBytes<true>) {
  static_assert(AreSame<S, typename DTypeTraits<typename B::Element>::Value>::VALUE,
                "a product of i8 goes into a Tile of i32, and one of fp8 into a Tile of f32");
  static_assert(!A::IS_TRANSPOSED && B::IS_TRANSPOSED,
                "8-bit operands must be K-major, as in mma(tile, a, transposed(b))");
  static_assert(B::ROWS % 32 == 0, "in a product of 8-bit operands, K must be a multiple of 32");
  start_byte_product<ADDS>(group, c, a, b);
}

// mma adds to c, and multiply replaces it.
template <bool ADDS, class S, int R, int C, class A, class E, int K, int N, bool TRANSPOSED>
FUNCTION void product(LOCAL Group& group, LOCAL Tile<S, R, C>& c, LOCAL const A& a,
                      Shared<E, K, N, TRANSPOSED> b) {
  enum {
    ARE_BYTES = AreSame<E, i8>::VALUE || AreSame<E, f8e4m3>::VALUE || AreSame<E, f8e5m2>::VALUE
  };
  static_assert(AreSame<typename A::Element, E>::VALUE && (ARE_BYTES || AreSame<E, T>::VALUE),
                "the operands of a product must have one dtype: T, i8, f8e4m3 or f8e5m2");
  static_assert(A::COLUMNS == K, "the first operand's columns must match the second's rows");
  static_assert(A::ROWS == R, "the Tile must have as many rows as the first operand");
  static_assert(N == C, "the Tile must have as many columns as the second operand");
  checked_product<ADDS>(group, c, a, b, AreBytes<ARE_BYTES != 0>());
}

#if !HAS_F64  // Metal, where a reference in an address space is not deduced from a temporary
template <bool ADDS, class S, int R, int C, int M, int L, class E, int K, int N, bool TRANSPOSED>
FUNCTION void product(LOCAL Group& group, LOCAL Tile<S, R, C>& c, Operand<M, L> a,
                      Shared<E, K, N, TRANSPOSED> b) {
  product<ADDS, S, R, C, Operand<M, L>>(group, c, a, b);
}
#endif

template <bool ADDS, class S, int R, int C, class F, int M, int K, class E, int L, int N,
          bool TRANSPOSED>
FUNCTION void product(LOCAL Group&, LOCAL Tile<S, R, C>&, LOCAL const Tile<F, M, K>&,
                      Shared<E, L, N, TRANSPOSED>) {
  static_assert(R < 0, "to multiply a Tile, make an operand of it with cast<T>");
}

// Two chains of merges for each row halve the wait for their latency.
template <class Operator, class S, int R, int C>
FUNCTION RowVector<R, S> reduce_rows(LOCAL Group& group, LOCAL const Tile<S, R, C>& tile) {
  RowVector<R, S> chains[2];
  KW_EACH_SLOT for (auto j = first_column(group, tile); j.slot < j.SLOTS; ++j.slot) {
    LOCAL RowVector<R, S>& chain = chains[j.slot % 2];
    KW_EACH_SLOT for (auto i = first_row(group, tile); i.slot < i.SLOTS; ++i.slot)
      chain(i) = j.slot < 2 ? tile(i, j) : Operator::merge(chain(i), tile(i, j));
  }
  KW_EACH_SLOT for (auto i = first_row(group, tile); i.slot < i.SLOTS; ++i.slot)
    chains[0](i) = merge_along_row<Operator>(Operator::merge(chains[0](i), chains[1](i)));
  return chains[0];
}

template <class Operator, class S, int R, int C>
FUNCTION ColumnVector<C, S> reduce_columns(LOCAL Group& group, LOCAL const Tile<S, R, C>& tile) {
  ColumnVector<C, S> totals;
  KW_EACH_SLOT for (auto j = first_column(group, tile); j.slot < j.SLOTS; ++j.slot) {
    KW_EACH_SLOT for (auto i = first_row(group, tile); i.slot < i.SLOTS; ++i.slot)
      totals(j) = i.slot == 0 ? tile(i, j) : Operator::merge(totals(j), tile(i, j));
  }
  merge_down_columns<Operator>(group, totals);
  return totals;
}
