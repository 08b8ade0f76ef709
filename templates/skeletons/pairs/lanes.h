// Atoms or their sums, one to a SIMD lane. A loop over the lanes vectorises, with an author's
// scalar code inside it.

enum { kw_lanes = kw::SIMD_BYTES / sizeof(acc) };

template <class Item, int LANES>
struct kw_StructOfArrays {
  enum { WORDS = sizeof(Item) / sizeof(acc) };
  alignas(64) acc of[WORDS][LANES];

  FUNCTION Item get(int lane) const {
    Item item;
    _Pragma("GCC unroll 32") for (int k = 0; k < WORDS; ++k) item.of[k] = of[k][lane];
    return item;
  }

  FUNCTION void set(int lane, Item item) {
    _Pragma("GCC unroll 32") for (int k = 0; k < WORDS; ++k) of[k][lane] = item.of[k];
  }
};
