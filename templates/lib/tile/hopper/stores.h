// Stores by TMA, in boxes of 16 rows of 128 bytes.

// Each warp stores its own rows, through two boxes that it fills in turn. So it needs no barrier,
// and its last boxes leave while it starts the next tile.
FUNCTION char* box_to_fill(Group& group) {
  enum { BOX_BYTES = 16 * 128 };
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

// Says whether TMA can do this store.
template <class E, class Rows, int R, int C>
FUNCTION auto store_async(Group& group, Window<E, Rows, true> to, const Tile<f32, R, C>& tile)
    -> decltype(narrow_pair(E(), nullptr), true) {
  if (to.store_map < 0 || !(group.usable_maps >> to.store_map & 1)) return false;
  if (C % 64 && to.column + C < to.width) return false;  // TMA cuts a box only at the array's edge
  if (!to.height || (to.row | to.column) >> 30 || to.column % 8) return false;
  const u32 token = settle(group);
  UNROLL for (int slab = 0; slab < R / SLAB; ++slab) {
    UNROLL for (int left = 0; left < C; left += 64) {
      char* const box = box_to_fill(group);
      UNROLL for (int n = 0; n < 4 && left + 16 * n < C; ++n) {
        MatrixA<E> part;
        a_from_c(part, fragment_of<E>(tile, slab, left / 16 + n, token), 0, group.lane);
        store_matrices(shared_address(box) + (group.box_place ^ 32 * n), part.word[0], part.word[1],
                       part.word[2], part.word[3]);
      }
      send_box(group, box, to.store_map, int(to.row) + slab * SLAB + group.warp * 16,
               int(to.column) + left, to.plane[0], to.plane[1]);
    }
  }
  return true;
}

// That is only for a Tile of f32 and an array of f16 or bf16.
template <class W, class S, int R, int C>
FUNCTION bool store_async(Group&, W, const Tile<S, R, C>&) {
  return false;
}
