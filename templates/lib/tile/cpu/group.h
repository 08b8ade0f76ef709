// On the CPU a block is one thread. A Tile is column-major, so SIMD lanes run down its rows: work
// with a RowVector and a row's reduction then need no shuffles.

enum { SLAB = 16, ROW_THREADS = 1, COLUMN_THREADS = 1, TILE_ALIGNMENT = 64 };
enum { MOST_TILE_BYTES = 128 << 10 };  // a Tile is on the stack, which may be 512 KB

struct Group {
  int warp, lane;
  int rows = 1 << 30;  // a body may say that only so many rows of its products matter
};

FUNCTION int row_origin(int, int) { return 0; }
FUNCTION int column_origin(int) { return 0; }
FUNCTION int row_of(int slot) { return slot; }
FUNCTION int column_of(int slot) { return slot; }
FUNCTION int entry_index(int i, int j, int rows, int) { return j * rows + i; }

FUNCTION u32 settle(Group&) { return 0; }
template <class S>
FUNCTION void order_after(u32, S&) {}

template <class E>
struct Widened {
  typedef typename DTypeTraits<E>::Value Type;
};

// The microkernel is faster in f32 than in i32.
template <>
struct Widened<i8> {
  typedef f32 Type;
};

struct SharedState {
  int rows, columns;  // beyond which it is 0, so that products skip an array's ragged edge
  bool is_packed;
};

FUNCTION SharedState& state_of(char* memory) { return *(SharedState*)memory; }

// A Shared tile is its rows, widened and padded by a cache line, after a line for its state. Then
// comes room to pack it into panels, which is done when it is first used as a first operand.
template <class E, int R, int C>
struct SharedLayout {
  typedef typename Widened<E>::Type Held;
  enum { PITCH = C + 64 / sizeof(Held) };

  static FUNCTION Held* at(char* memory, int i, int j) {
    return (Held*)(memory + 64) + i * PITCH + j;
  }
  static FUNCTION Held* panels(char* memory) { return at(memory, R, 0); }
};
