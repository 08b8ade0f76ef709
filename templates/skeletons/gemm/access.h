// One more access for lib/vector/access.h. Its elements lie in pieces of neighbours: in one, in
// pairs or singly. Neighbouring threads can then have neighbouring pieces however the arrays are
// aligned.
template <int ARRAYS>
struct PieceAccess {
  Offsets<ARRAYS> at;
  int step[ARRAYS];  // from place to place: 0 or 1, unless the pieces are single
  int piece, apart;  // places in a piece, and from one piece to the next
  int places;        // that exist from the first on, which does
};

template <int N, int PIECE, class E, int ARRAYS>
FUNCTION Vector<E, N> load_pieces(const E* from, PieceAccess<ARRAYS> access, int k) {
  Vector<E, N> all = {};
  UNROLL for (int i = 0; i < N / PIECE; ++i, from += access.apart * access.step[k]) {
    Vector<E, PIECE> piece = {};
    if (i * access.apart < access.places) piece = load_aligned<PIECE>(from);
    UNROLL for (int j = 0; j < PIECE; ++j)
      place(all, i * PIECE + j, slice(piece, j));
  }
  return all;
}

template <int N, class E, int ARRAYS>
FUNCTION Vector<E, N> load_vector(const E* data, PieceAccess<ARRAYS> access, int k) {
  data += access.at.of[k];
  if (N == 1 || access.step[k] == 0) return repeated<N>(load_aligned<1>(data));
  if (access.piece == N) return load_aligned<N>(data);
  if constexpr (N > 2)
    if (access.piece == 2) return load_pieces<N, 2>(data, access, k);
  return load_pieces<N, 1>(data, access, k);
}

template <int PIECE, class E, int N, int ARRAYS>
FUNCTION void store_pieces(E* to, PieceAccess<ARRAYS> access, int k, Vector<E, N> all) {
  UNROLL for (int i = 0; i < N / PIECE; ++i, to += access.apart * access.step[k]) {
    Vector<E, PIECE> piece = {};
    UNROLL for (int j = 0; j < PIECE; ++j)
      place(piece, j, slice(all, i * PIECE + j));
    if (i * access.apart < access.places) store_aligned<PIECE>(to, piece);
  }
}

template <class E, class A, int N, int ARRAYS>
FUNCTION void store_vector(E* data, PieceAccess<ARRAYS> access, int k, Values<A, N> values) {
  data += access.at.of[k];
  const Vector<E, N> all = rounded(data, values);
  if (N == 1 || access.piece == N) return store_aligned<N>(data, all);
  if constexpr (N > 2)
    if (access.piece == 2) return store_pieces<2>(data, access, k, all);
  store_pieces<1>(data, access, k, all);
}
