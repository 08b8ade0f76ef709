// Products of K-major operands of i8 or fp8. The accumulators are laid out as Matrix<L>'s.

// A backend's matrix_bytes.h specialises this for the dtypes that its hardware multiplies. A line's
// 32 k are the bytes of a 16-bit fragment, and the accumulators are laid out as that unit's.
template <class E>
struct ByteInstruction {
  enum { EXISTS = 0 };
};

// As load_fragment, for a K-major tile of 8-bit elements. Every L holds each of them exactly.
template <class E, class L, bool IS_B, int BYTES, class Tile>
FUNCTION auto widen_fragment(LOCAL Fragment<L, IS_B, BYTES>& to, Tile tile, int lane)
    -> decltype(void(to.of)) {
  typedef Fragment<L, IS_B, BYTES> F;
  typedef AlignedArray<u8, F::DEPTH> Loaded;
  UNROLL for (int i = 0; i < F::LINES; ++i) {
    const Loaded loaded = *(SHARED const Loaded*)tile.at(F::line(lane, i), F::first_k(lane));
    UNROLL for (int d = 0; d < F::DEPTH; ++d) {
      const Vector<E, 1> one = {loaded.of[d]};
      hold<L>(to.of[i][d], typename Number<L>::Sum(one[0]));
    }
  }
}

// By conversion to L.
template <class E, class L,
          bool IS_NATIVE = ByteInstruction<E>::EXISTS && sizeof(L) == 2 && Matrix<L>::IS_HARDWARE>
struct ByteUnit {
  enum { K = Matrix<L>::K };
  typedef typename Number<L>::Sum Sum;
  typedef MatrixA<L> A;
  typedef MatrixB<L> B;
  typedef MatrixC<L> C;

  template <class F, class Tile>
  static FUNCTION void load(LOCAL F& to, Tile tile, int lane) {
    widen_fragment<E>(to, tile, lane);
  }

  static FUNCTION void multiply_add(LOCAL C& c, LOCAL const A& a, LOCAL const B& b) {
    Unit<L>::multiply_add(c, a, b);
  }
};

template <class E, class L>
struct ByteUnit<E, L, true> {
  enum { K = 32 };
  typedef typename DTypeTraits<E>::Value Sum;
  typedef MatrixA<L> A;
  typedef MatrixB<L> B;
  struct C {
    Sum of[Matrix<L>::ROWS][Matrix<L>::COLUMNS];
  };

  template <class Tile>
  struct Pairs {
    Tile bytes;
    FUNCTION SHARED const E* at(int line, int place) const { return bytes.at(line, 2 * place); }
  };

  template <class F, class Tile>
  static FUNCTION void load(LOCAL F& to, Tile tile, int lane) {
    load_fragment<true>(to, Pairs<Tile>{tile}, lane);
  }

  static FUNCTION void multiply_add(LOCAL C& c, LOCAL const A& a, LOCAL const B& b) {
    ByteInstruction<E>::multiply_add(c, a, b);
  }
};
