// A stage is 64 channels of one tap. The copy engine steps through x's windows by itself, and fills
// in the padding. The weight's map has the axes channel, filter, tap and group.
template <class Shape>
FUNCTION void feed_tile(const HopperProduct<ARRAYS, Windows>& layout, Room<Shape> room,
                        Ring<Shape::STAGES>& ring, Corner corner) {
  const Windows& windows = layout.product.factors;
  const int channels = int(windows.channels.size);
  int start[3], image = corner.row;
  UNROLL for (int i = 0; i < 3; ++i) {
    const WindowAxis& axis = windows.axes[i];
    const int outer = divide_narrow(image, axis.windows);
    start[i] = (image - outer * int(axis.windows.size)) * int(axis.stride) - int(axis.before);
    image = outer;
  }
  NO_UNROLL for (int step = 0, tap = 0; step < layout.steps; ++tap) {
    u16 shift[3];
    u32 rest = tap;
    UNROLL for (int i = 0; i < 3; ++i) {
      const WindowAxis& axis = windows.axes[i];
      const u32 outer = divide_narrow(rest, axis.taps);
      shift[i] = u16((rest - outer * u32(axis.taps.size)) * u32(axis.dilation));
      rest = outer;
    }
    NO_UNROLL for (int channel = 0; channel < channels; channel += BOX, ++step, ring.advance()) {
      claim_stage(room, ring);
      load_windows(room.a(ring.stage), layout.a, room.full(ring.stage), windows.rank, corner.batch * channels + channel, start, image, shift);
      UNROLL for (int first = 0; first < Shape::COLUMNS / BOX; first += Shape::CLUSTER) {
        const int box = first + blockIdx.x % Shape::CLUSTER;
        load_b_box(layout.b, room, ring.stage, box, channel, corner.column + box * BOX, tap, corner.batch);
      }
    }
  }
}
