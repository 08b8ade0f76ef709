// A matrix in shared memory, of LINES lines that are WIDTH elements long. To avoid bank conflicts,
// a line has PAD spare elements. With none, WIDTH is a power of two and the panel is swizzled: each
// line's 16-byte vectors are permuted, so that those which a warp reads together are in different
// banks.
template <class E, int LINES_, int WIDTH_, int PAD>
struct Panel {
  typedef E Element;
  enum { LINES = LINES_, WIDTH = WIDTH_, LINE_BYTES = (WIDTH + PAD) * sizeof(E) };
  enum { VECTORS = PAD ? 1 : LINE_BYTES < 128 ? LINE_BYTES / 16 : 8 };  // that change places
  SHARED char* memory;
  // `at` counts from the sum of two offsets: a thread's own, and one that the compiler knows.
  u32 own, known;

  // In bytes. The offsets of lines and places that have no bit in common combine as in `at`.
  static FUNCTION u32 offset(u32 line, u32 place) {
    const u32 rank = line / (8 / VECTORS) % VECTORS;
    // f64 is read in pairs of vectors from four lines at a time, and f32 from every fourth line.
    const u32 swizzle = (VECTORS == 8 && sizeof(E) >= 4 ? rank % 4 * 2 + rank / 4 : rank) ^
                        (sizeof(E) == 4 ? line / 8 % 2 * (VECTORS / 4) : 0);
    return (line * LINE_BYTES + place * u32(sizeof(E))) ^ swizzle * 16;
  }

  FUNCTION SHARED E* at(int line, int place) const {
    const u32 rest = PAD ? known + offset(line, place) : known ^ offset(line, place);
    const u32 low = rest & 16 * (VECTORS - 1), bytes = (own ^ low) + (rest - low);
    return (SHARED E*)(memory + bytes);
  }
};
