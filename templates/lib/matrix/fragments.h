// The fragments of A, B and C that a warp holds, with the lane mapping that unit.h describes.

template <class E>
struct Matrix {
  typedef Unit<E> U;
  enum {
    IS_HARDWARE = U::IS_HARDWARE,
    M = 16,
    N = 16,
    K = U::K,
    ROWS = M / GROUPS,
    COLUMNS = N / MEMBERS,
    RUN = U::RUN,
    // Without a matrix unit, a lane's rows are neighbours so that it can load them at once.
    ROW_RUN = IS_HARDWARE || ROWS == 1 ? 1 : 2,
  };

  // From a lane's number to the number that `group_of` and `member_of` take. It is its own inverse.
  static FUNCTION int map_lane(int lane) { return IS_HARDWARE ? lane : fma_lane_map(lane); }

  static FUNCTION int row(int lane, int r) {
    return (r / ROW_RUN * GROUPS + group_of(map_lane(lane))) * ROW_RUN + r % ROW_RUN;
  }
  static FUNCTION int column(int lane, int j) {
    return (j / RUN * MEMBERS + member_of(map_lane(lane))) * RUN + j % RUN;
  }
};

template <class E>
struct MatrixC {
  typename Number<E>::Sum of[Matrix<E>::ROWS][Matrix<E>::COLUMNS];
};

template <class E, bool IS_B, int BYTES, bool ONE_K>
struct Fragment {
  typedef Matrix<E> X;
  enum {
    BY_COLUMN = IS_B && Unit<E>::B_BY_COLUMN,
    LINES = BY_COLUMN ? int(X::COLUMNS) : int(X::ROWS),
    LINE_RUN = BY_COLUMN ? int(X::RUN) : int(X::ROW_RUN),
    DEPTH = ONE_K ? 1
    : IS_B        ? int(Unit<E>::B_DEPTH)
                  : int(Unit<E>::A_DEPTH),
  };
  typename Unit<E>::Held of[LINES][DEPTH];

  static FUNCTION int line(int lane, int i) {
    return BY_COLUMN ? X::column(lane, i) : X::row(lane, i);
  }
  static FUNCTION int first_k(int lane) {
    if (ONE_K || int(DEPTH) == X::K) return 0;
    return (BY_COLUMN ? group_of(lane) : member_of(lane)) * DEPTH;
  }
};

template <class E>
using MatrixA = Fragment<E, false, sizeof(E)>;
template <class E>
using MatrixB = Fragment<E, true, sizeof(E)>;

// Puts an element, given as its bits or as an accumulator, into a register of A or B.
template <class E, class V>
FUNCTION void hold(LOCAL V& to, V from) {
  to = from;
}

template <class E>
FUNCTION void hold(LOCAL float& to, u16 bits) {
  E element;
  element.bits = bits;
  to = float(element);
}

template <class E>
FUNCTION void hold(LOCAL u16& to, float sum) {
  to = E(sum).bits;
}

// The offset of this lane's loads from lane 0's.
template <bool K_FASTEST, class E, bool IS_B, int BYTES, bool ONE_K>
FUNCTION Spot first_spot(LOCAL const Fragment<E, IS_B, BYTES, ONE_K>&, int lane) {
  typedef Fragment<E, IS_B, BYTES, ONE_K> F;
  const int line = F::line(lane, 0), k = F::first_k(lane);
  return {K_FASTEST ? line : k, K_FASTEST ? k : line};
}

template <bool K_FASTEST, class E, bool IS_B, int BYTES, bool ONE_K, class Tile>
FUNCTION void load_fragment(LOCAL Fragment<E, IS_B, BYTES, ONE_K>& to, Tile tile, int lane) {
  typedef Fragment<E, IS_B, BYTES, ONE_K> F;
  enum {
    TOGETHER = K_FASTEST ? int(F::DEPTH) : int(F::LINE_RUN),
    COUNT = TOGETHER * BYTES < 16 ? TOGETHER : 16 / BYTES,
  };
  typedef AlignedArray<typename Number<E>::Bits, COUNT> Loaded;
  UNROLL for (int i = 0; i < F::LINES; i += K_FASTEST ? 1 : COUNT) {
    UNROLL for (int d = 0; d < F::DEPTH; d += K_FASTEST ? COUNT : 1) {
      const int line = F::line(lane, i), k = F::first_k(lane) + d;
      const Loaded loaded =
          *(SHARED const Loaded*)(K_FASTEST ? tile.at(line, k) : tile.at(k, line));
      UNROLL for (int e = 0; e < COUNT; ++e)
        hold<E>(to.of[K_FASTEST ? i : i + e][K_FASTEST ? d + e : d], loaded.of[e]);
    }
  }
}

// The same from global memory, for a K-major tile.
template <class E, bool IS_B, int BYTES, class Tile>
FUNCTION void read_fragment(LOCAL Fragment<E, IS_B, BYTES>& to, Tile tile, int lane) {
  typedef Fragment<E, IS_B, BYTES> F;
  enum { COUNT = F::DEPTH * BYTES < 16 ? F::DEPTH : 16 / BYTES };
  typedef AlignedArray<typename Number<E>::Bits, COUNT> Loaded;
  UNROLL for (int i = 0; i < F::LINES; ++i) {
    UNROLL for (int d = 0; d < F::DEPTH; d += COUNT) {
      const Loaded loaded = *(GLOBAL const Loaded*)tile.at(F::line(lane, i), F::first_k(lane) + d);
      UNROLL for (int e = 0; e < COUNT; ++e)
        hold<E>(to.of[i][d + e], loaded.of[e]);
    }
  }
}

template <class E, int BYTES>
FUNCTION void multiply_add(LOCAL MatrixC<E>& c, LOCAL const Fragment<E, false, BYTES>& a,
                           LOCAL const Fragment<E, true, BYTES>& b) {
  Unit<E>::multiply_add(c, a, b);
}

// Makes `a` the K columns of `c` from part * K on.
template <class E, int BYTES>
FUNCTION void a_from_c(LOCAL Fragment<E, false, BYTES>& a, LOCAL const MatrixC<E>& c, int part,
                       int lane) {
  typedef Matrix<E> X;
  enum { DEPTH = Unit<E>::A_DEPTH };
  UNROLL for (int r = 0; r < X::ROWS; ++r) {
    UNROLL for (int d = 0; d < DEPTH; ++d) {
      // If a line's k are spread over lanes, this lane has the columns of C that it needs. If each
      // lane holds all of them, it shuffles for them.
      const int k = part * DEPTH + d, vector = k / X::RUN;
      if (int(DEPTH) < X::K) {
        hold<E>(a.of[r][d], c.of[r][k]);
      } else {
        const int holder = X::map_lane(lane_of(group_of(X::map_lane(lane)), vector % MEMBERS));
        hold<E>(a.of[r][d], shuffle(c.of[r][vector / MEMBERS * X::RUN + k % X::RUN], holder));
      }
    }
  }
}

// Reduces over the lanes that share a row of C, which need not be adjacent. Each gets the result.
template <class R, class E, class V>
FUNCTION V matrix_row_reduce(V value) {
  UNROLL for (int m = 1; m < MEMBERS; m *= 2)
    value = R::merge(value, shuffle_xor(value, Matrix<E>::map_lane(lane_of(0, m))));
  return value;
}
