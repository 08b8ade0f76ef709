// Products on wgmma. A warpgroup multiplies its 64 rows of each slab.

// The descriptor of one wgmma's k of a tile, from the `first` row of A or column of B on.
template <bool MN_MAJOR, class Stored>
FUNCTION u64 descriptor_of(const char* memory, int first, int k) {
  const u32 address = shared_address(memory);
  if (MN_MAJOR) {
    return mn_major_descriptor(address + first / 64 * Stored::PANEL_BYTES, Stored::PANEL_BYTES) +
           k / 16 * MN_MAJOR_STEP;
  }
  const int byte = k * int(sizeof(typename Stored::Held));
  return k_major_descriptor(address + first * 128) + byte / 128 * (Stored::PANEL_BYTES / 16) +
         byte % 128 / 32 * K_MAJOR_STEP;
}

template <int B_MN_MAJOR, int N, int R, int K>
FUNCTION void issue(float (&sums)[N], const Operand<R, K>& a, int slab, int, int k, u64 b,
                    bool adds) {
  wgmma_async<B_MN_MAJOR>(sums, a.of[slab][k / 16].word, b, adds);
}

template <int B_MN_MAJOR, class S, int N, class E, int R, int K, bool TRANSPOSED>
FUNCTION void issue(S (&sums)[N], Shared<E, R, K, TRANSPOSED> a, int slab, int warpgroup, int k,
                    u64 b, bool adds) {
  typedef typename Shared<E, R, K, TRANSPOSED>::Stored Stored;
  const u64 own = descriptor_of<TRANSPOSED, Stored>(a.memory, slab * SLAB + warpgroup * 64, k);
  if constexpr (sizeof(E) == 1)
    wgmma_async(E(), sums, own, b, adds);
  else
    wgmma_async<TRANSPOSED, B_MN_MAJOR>(sums, own, b, adds);
}

// An operand's registers have to be ready before the fence.
template <int R, int K>
FUNCTION void pin_operand(const Operand<R, K>& a) {
  UNROLL for (int w = 0; w < R / SLAB * K / 4; ++w)
    asm volatile("" ::"r"(a.of[w / (K / 4)][w % (K / 4) / 4].word[w % 4]));
}

template <class E, int R, int K, bool TRANSPOSED>
FUNCTION void pin_operand(Shared<E, R, K, TRANSPOSED>) {}

FUNCTION void commit_product(Group& group) {
  wgmma_commit();
  if (group.ends_turn) pass_turn(group);
  group.ends_turn = group.is_settled = false;
}

// With `is_first`, it ignores what c holds, which then need not be zeroed. With FIRST_COLUMNS, it
// makes only so many.
template <bool ADDS, int FIRST_COLUMNS = 0, class S, int R, int C, class A, class B>
FUNCTION void start_product(Group& group, Tile<S, R, C>& c, const A& a, B b,
                            bool is_first = !ADDS) {
  static_assert(C <= 256, "on sm_90a a product has at most 256 columns");
  enum { B_MN_MAJOR = !B::IS_TRANSPOSED, DEPTH = 32 / int(sizeof(typename B::Element)) };
  if (ADDS) pin(c.of);
  pin_operand(a);
  take_turn(group);
  wgmma_fence();
  UNROLL for (int k = 0; k < B::ROWS; k += DEPTH) {
    const u64 right = descriptor_of<B_MN_MAJOR, typename B::Stored>(b.memory, 0, k);
    UNROLL for (int slab = 0; slab < R / SLAB; ++slab) {
      enum { COUNT = (FIRST_COLUMNS ? FIRST_COLUMNS : C) / 2 };
      S(&sums)[COUNT] = *(S(*)[COUNT])(c.of + slab * C / 2);
      issue<B_MN_MAJOR>(sums, a, slab, group.warp / 4, k, right, !is_first || k > 0);
    }
  }
  commit_product(group);
  // A new Tile's entries are used next. Waiting for it in two parts has ptxas serialise every
  // wgmma.
  if (!ADDS) return void(settle(group));
  wgmma_wait<1>();  // so the last step's products have finished
  give_back_stage(group);
}
