// On any GPU but sm_90a, every warp both loads and multiplies, and a product is synchronous.

struct Group {
  int warp, lane;
  SHARED char* memory;
};

FUNCTION u32 settle(LOCAL Group&) { return 0; }
template <class S>
FUNCTION void order_after(u32, LOCAL S&) {}
FUNCTION void synchronize(LOCAL Group&) { barrier(); }

// Only NVIDIA's tiles are swizzled. The others' fragments are read in smaller pieces, whose
// swizzled addresses would take many registers.
template <class E, int R, int C>
struct SharedLayout {
  typedef E Held;
  enum { PAD = IS_NVIDIA && (C & (C - 1)) == 0 ? 0 : (sizeof(E) == 8 ? 32 : 16) / sizeof(E) };
  typedef Panel<E, R, C, PAD> Whole;

  static FUNCTION SHARED E* at(SHARED char* memory, int i, int j) {
    const u32 within = u32(j) % (16 / sizeof(E));  // apart, so that neighbours are read together
    return (SHARED E*)(memory + Whole::offset(i, j - within)) + within;
  }
};
