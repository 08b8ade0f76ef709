// A factor's map has the axes: along its grain, across it, and two of batches.
template <class Shape>
FUNCTION void feed_tile(const HopperProduct<ARRAYS, Matrices>& layout, Room<Shape> room,
                        Ring<Shape::STAGES>& ring, Corner corner) {
  const auto& product = layout.product;
  const int outer = divide_narrow(corner.batch, product.batches.extents[0]);
  const int inner = corner.batch - outer * int(product.batches.extents[0].size);
  const u32 a_moves = layout.moves[0], b_moves = layout.moves[1];
  NO_UNROLL for (int depth = 0; depth < layout.steps * BOX; depth += BOX, ring.advance()) {
    claim_stage(room, ring);
    UNROLL for (int box = 0; box < Shape::ROWS / BOX; ++box) {
      const int row = corner.row + box * BOX;
      load_box(room.a(ring.stage) + box * BOX_BYTES, layout.a, room.full(ring.stage), product.a.across ? row : depth, product.a.across ? depth : row, a_moves & 1 ? inner : 0, a_moves & 2 ? outer : 0);
    }
    UNROLL for (int first = 0; first < Shape::COLUMNS / BOX; first += Shape::CLUSTER) {
      const int box = first + blockIdx.x % Shape::CLUSTER, column = corner.column + box * BOX;
      load_b_box(layout.b, room, ring.stage, box, product.b.across ? column : depth, product.b.across ? depth : column, b_moves & 1 ? inner : 0, b_moves & 2 ? outer : 0);
    }
  }
}
