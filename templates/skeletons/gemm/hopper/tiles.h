typedef HopperProduct<ARRAYS, Factors> Hopper;

struct Corner {
  int batch, row, column;
};

template <class Shape>
FUNCTION Corner corner_of(const Hopper& layout, u32 tile) {
  const u32 batch = tile / (layout.down * layout.across);
  tile -= batch * layout.down * layout.across;
  const u32 top = tile / (BAND * layout.across) * BAND, height = min(u32(BAND), layout.down - top);
  tile -= top * layout.across;
  const u32 down = (top + tile % height) * Shape::CLUSTER + blockIdx.x % Shape::CLUSTER;
  return {int(batch), int(down * Shape::ROWS), int(tile / height * Shape::COLUMNS)};
}

// Where things are in shared memory.
template <class Shape>
struct Room {
  u32 base;
  FUNCTION u32 a(u32 stage) const { return base + stage * Shape::STAGE_BYTES; }
  FUNCTION u32 b(u32 stage) const { return a(stage) + Shape::ROWS / BOX * BOX_BYTES; }
  FUNCTION u32 patch(int group) const { return a(Shape::STAGES) + group * PATCH_BYTES; }
  FUNCTION u32 full(u32 stage) const { return patch(2) + 8 * stage; }
  FUNCTION u32 empty(u32 stage) const { return full(Shape::STAGES + stage); }
  FUNCTION u32 turn(int group) const { return empty(Shape::STAGES + group); }
};

// Box number `box` of b's part of a stage.
template <class Shape>
FUNCTION void load_b_box(const TensorMap& map, Room<Shape> room, u32 stage, int box, int i, int j,
                         int k, int l) {
  const u32 to = room.b(stage) + box * BOX_BYTES;
  if (Shape::CLUSTER == 1)
    load_box(to, map, room.full(stage), i, j, k, l);
  else
    load_box_for_both(to, map, room.full(stage), i, j, k, l);
}

template <class Shape>
FUNCTION void claim_stage(Room<Shape> room, Ring<Shape::STAGES> ring) {
  wait_for_phase(room.empty(ring.stage), ring.parity ^ 1);
  arrive_expecting(room.full(ring.stage), Shape::STAGE_BYTES);
}
