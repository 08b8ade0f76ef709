// `Unit` describes a warp's matrix multiply-add instruction, and a backend's matrix.h specialises
// it for the dtypes that its hardware has. The default here uses plain multiply-adds.
//
// A warp's lanes form GROUPS groups of MEMBERS lanes (8 of 4 for mma.sync). matrix.h defines that
// mapping with `group_of`, `member_of`, `lane_of` and `fma_lane_map`. A group holds whole rows of A
// and of C. The columns of C are dealt round its members, RUN adjacent ones at a time. A line is a
// row of A or a column of B.

// A lane's registers of A or B. With ONE_K, which is for plain multiply-adds, they hold a single k.
template <class E, bool IS_B, int BYTES, bool ONE_K = false>
struct Fragment;
template <class E>
struct MatrixC;

// A position in a tile of shared memory: which line, and how far along it.
struct Spot {
  int line, place;
};

// An element's type in memory, and its accumulator's type.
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
    // How many adjacent k of a line one lane holds. If fewer than K, other lanes have the rest.
    A_DEPTH = K,
    B_DEPTH = K,
    // Whether a lane holds the columns of B that match its columns of C. If not, B's columns are
    // dealt to the groups as A's rows are.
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

// COUNT adjacent elements, aligned so that they move in one access.
template <class V, int COUNT>
struct alignas(COUNT * sizeof(V)) AlignedArray {
  V of[COUNT];
};
