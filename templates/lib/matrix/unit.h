// What a backend says of its matrix unit, and the unit of plain multiply-adds that serves where it
// says nothing.
//
// A warp's lanes form GROUPS groups of MEMBERS lanes, which a backend's matrix.h defines with
// `group_of`, `member_of`, `lane_of` and `fma_lane_map`. A group holds whole rows of A and of C,
// and its members take the columns of C in turn, RUN at a time. A line is a row of A or a column of
// B.

// A lane's share of A or B. With ONE_K, which is for the plain unit, it is of one k alone.
template <class E, bool IS_B, int BYTES, bool ONE_K = false>
struct Fragment;
template <class E>
struct MatrixC;

// In a tile of shared memory.
struct Spot {
  int line, place;
};

// How an element lies in memory, and the type of its sums.
template <class E>
struct Number {
  typedef u16 Bits;
  typedef float Sum;
};

template <>
struct Number<f32> {
  typedef float Bits;
  typedef float Sum;
};

#if HAS_F64
template <>
struct Number<f64> {
  typedef double Bits;
  typedef double Sum;
};
#endif

template <class E, int BYTES = sizeof(E)>
struct Unit {
  enum {
    IS_HARDWARE = 0,
    K = BYTES == 8 ? 2 : 4,
    RUN = 4,
    // How many neighbouring k of a line one lane holds. If not all, the lanes take them in turn.
    A_DEPTH = K,
    B_DEPTH = K,
    // Whether a lane holds the lines of B that are its columns of C, rather than its group's.
    B_BY_COLUMN = 1,
  };
  typedef typename Number<E>::Sum Held;  // an element of A or B in a register

  template <class C, class A, class B>
  static FUNCTION void multiply_add(LOCAL C& c, LOCAL const A& a, LOCAL const B& b) {
    UNROLL for (int k = 0; k < K; ++k) {
      UNROLL for (int r = 0; r < A::LINES; ++r) {
        UNROLL for (int j = 0; j < B::LINES; ++j)
          c.of[r][j] += a.of[r][k] * b.of[j][k];
      }
    }
  }
};

// COUNT neighbours, moved at once.
template <class V, int COUNT>
struct alignas(COUNT * sizeof(V)) AlignedArray {
  V of[COUNT];
};
