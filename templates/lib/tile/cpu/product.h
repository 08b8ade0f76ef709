// Products on the SIMD microkernel. The first operand is its wide one, read as vectors down the
// rows. The second is read a number at a time, so it may lie either way.

template <int R, int K>
FUNCTION Panels<acc> panels_of(const Operand<R, K>& a) {
  return {a.of, CPU_NR<acc>, R, R};
}

template <int R, int K>
FUNCTION Panels<acc> panels_of(Shared<T, R, K, true> a) {
  return {a.at(0, 0), CPU_NR<acc>, SharedLayout<T, K, R>::PITCH, R};
}

template <class E, int R, int K, class Held = typename Widened<E>::Type>
FUNCTION Panels<Held> panels_of(Shared<E, R, K, false> a) {
  typedef SharedLayout<E, R, K> Stored;
  Held* const panels = Stored::panels(a.memory);
  if (!state_of(a.memory).is_packed)
    pack_panels(Strip<Held>{a.at(0, 0), Stored::PITCH, 1, R}, K, panels);
  state_of(a.memory).is_packed = true;
  return {panels, K * CPU_NR<Held>, CPU_NR<Held>, R};
}

// How many of a tile's rows, or columns, may be other than 0.
template <bool ROWS, class E, int R, int C, bool TRANSPOSED>
FUNCTION int filled(Shared<E, R, C, TRANSPOSED> tile) {
  return ROWS != TRANSPOSED ? state_of(tile.memory).rows : state_of(tile.memory).columns;
}

// With too few rows to fill a vector, the vectors run along K or along the columns. These say
// whether they serve the operands.
enum { FEW_ROWS = 4 };

template <bool ADDS, int R, int K, int C>
FUNCTION bool multiply_few(int rows, Tile<acc, R, C>& c, Shared<T, R, K> a,
                           Shared<T, K, C, true> b) {
  const Strip<acc> columns = {b.at(0, 0), SharedLayout<T, C, K>::PITCH, 1, filled<false>(b)};
  const Strip<acc> lines = {a.at(0, 0), SharedLayout<T, R, K>::PITCH, 1, rows};
  multiply_dots(columns, lines, max(filled<true>(b), 16), AccumulatorTile<acc>{c.of, R, ADDS});
  return true;
}

template <bool ADDS, int R, int K, int C>
FUNCTION bool multiply_few(int rows, Tile<acc, R, C>& c, const Operand<R, K>& a,
                           Shared<T, K, C> b) {
  alignas(64) acc sums[FEW_ROWS][C];
  const Panels<acc> columns = {b.at(0, 0), CPU_NR<acc>, SharedLayout<T, K, C>::PITCH,
                               filled<false>(b)};
  multiply_outer(Strip<acc>{a.of, 1, R, rows}, columns, filled<true>(b),
                 AccumulatorTile<acc>{sums[0], C, false});
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < columns.lines; ++j)
      c.of[j * R + i] = (ADDS ? c.of[j * R + i] : 0) + sums[i][j];
  return true;
}

template <bool ADDS, class C, class A, class B>
FUNCTION bool multiply_few(int, C&, const A&, B) {
  return false;
}

template <bool ADDS, class S, int R, int C, class A, class B>
FUNCTION void start_product(Group& group, Tile<S, R, C>& c, const A& a, B b) {
  if (!ADDS)
    __builtin_memset(c.of + filled<false>(b) * R, 0, (C - filled<false>(b)) * R * sizeof(S));
  if (group.rows <= FEW_ROWS && multiply_few<ADDS>(group.rows, c, a, b)) return;
  const Strip<S> columns = {b.at(0, 0), b.at(0, 1) - b.at(0, 0), b.at(1, 0) - b.at(0, 0),
                            filled<false>(b)};
  Panels<S> rows = panels_of(a);
  rows.lines = min(rows.lines, group.rows);
  multiply_outer(columns, rows, filled<true>(b), AccumulatorTile<S>{c.of, R, ADDS});
}
