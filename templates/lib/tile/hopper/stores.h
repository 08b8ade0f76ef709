// Stores by TMA, in boxes of 16 rows of 128 bytes.

// Each warp stores its own rows, through two boxes that it fills in turn. So it needs no barrier,
// and its last boxes leave while it starts the next tile.
enum { BOX_BYTES = 16 * 128 };

FUNCTION char* box_to_fill(Group& group) {
  if (group.lane == 0) wait_for_stores<1>();
  __syncwarp();
  return group.memory + STAGING_AT + (group.warp * 2 + group.stores++ % 2) * BOX_BYTES;
}

FUNCTION void send_box(Group& group, char* box, int map, int row, int column, int inner,
                       int outer) {
  publish_shared();
  __syncwarp();
  if (group.lane > 0) return;
  tma_store(shared_address(box), group.maps[map], column, row, inner, outer);
  commit_stores();
}

template <class W>
FUNCTION bool has_store_map(const Group& group, W to) {
  return to.store_map >= 0 && group.usable_maps >> to.store_map & 1 && to.height &&
         !((to.row | to.column) >> 30);
}

// The warp's 16 x 16 entries of a slab, from column 16 n on.
template <bool TRANSPOSE, class E, int R, int C>
FUNCTION void store_fragment(u32 to, const Tile<f32, R, C>& tile, int slab, int n, u32 token) {
  MatrixA<E> part;
  a_from_c(part, fragment_of<E>(tile, slab, n, token), 0, 0);
  store_matrices<TRANSPOSE>(to, part.word[0], part.word[1], part.word[2], part.word[3]);
}

// Stores the first `rows` rows, if TMA can. The warp in whose box they end stores its own.
template <class E, class Rows, int R, int C>
FUNCTION auto store_async(Group& group, Window<E, Rows, true> to, const Tile<f32, R, C>& tile,
                          int rows) -> decltype(narrow_pair(E(), nullptr), true) {
  if (!has_store_map(group, to) || to.column % 8) return false;
  if (C % 64 && to.column + C < to.width) return false;  // TMA cuts a box only at the array's edge
  const u32 token = settle(group);
  // The warp that has only some of its 16 rows to store writes them entry by entry. Its group is
  // marked as settled meanwhile, since one warp cannot wait for wgmma without the others.
  if (rows % 16 && rows % SLAB / 16 == group.warp) {
    to.height = min(to.height, to.row + rows);
    const bool was_in_step = group.is_in_step;
    group.is_settled = group.is_in_step = true;
    store_entries(group, to, tile);
    group.is_settled = group.is_in_step = was_in_step;
    return true;
  }
  UNROLL for (int slab = 0; slab < R / SLAB; ++slab) {
    if (rows < R && slab * SLAB + group.warp * 16 >= rows) break;
    UNROLL for (int left = 0; left < C; left += 64) {
      char* const box = box_to_fill(group);
      UNROLL for (int n = 0; n < 4 && left + 16 * n < C; ++n)
        store_fragment<false, E>(shared_address(box) + (group.box_place ^ 32 * n), tile, slab,
                                 left / 16 + n, token);
      send_box(group, box, to.store_map, int(to.row) + slab * SLAB + group.warp * 16,
               int(to.column) + left, to.plane[0], to.plane[1]);
    }
  }
  return true;
}

// A transposed box has 16 columns of a warpgroup's 64 rows, so its warps fill one another's. They
// may have stored different numbers of boxes before, and so start afresh.
template <class E, class Rows, int R, int C>
FUNCTION auto store_async(Group& group, TransposedWindow<Window<E, Rows, true>> window,
                          const Tile<f32, R, C>& tile, int)
    -> decltype(narrow_pair(E(), nullptr), true) {
  enum { STORE_BARRIERS = 8 };
  const Window<E, Rows, true> to = window.plain;
  if (!has_store_map(group, to) || to.column % 8) return false;
  const u32 token = settle(group);
  const int own = group.warp % 4, lane = group.lane;
  const u32 place = swizzled(lane / 16 * 8 + lane % 8, 2 * own + lane / 8 % 2);
  if (group.lane == 0) wait_for_stores<0>();
  group.stores = 0;
  UNROLL for (int slab = 0; slab < R / SLAB; ++slab) {
    UNROLL for (int left = 0; left < C; left += 64) {
      char* const box = box_to_fill(group);
      named_barrier(STORE_BARRIERS + group.warpgroup, WARPGROUP);
      UNROLL for (int n = 0; n < 4 && left + 16 * n < C; ++n)
        store_fragment<true, E>(shared_address(box) + (n - own) * 2 * BOX_BYTES + place, tile, slab,
                                left / 16 + n, token);
      publish_shared();
      named_barrier(STORE_BARRIERS + group.warpgroup, WARPGROUP);
      if (left + 16 * own < C)
        send_box(group, box, to.store_map, int(to.row) + left + 16 * own,
                 int(to.column) + slab * SLAB + (group.warp - own) * 16, to.plane[0], to.plane[1]);
      else if (lane == 0)
        commit_stores();  // so that the boxes still take turns
    }
  }
  return true;
}

// That is only for a Tile of f32 and an array of f16 or bf16.
template <class W, class S, int R, int C>
FUNCTION bool store_async(Group&, W, const Tile<S, R, C>&, int) {
  return false;
}
