// The operands' tiles in a stage, and the producer that loads them.

typedef HopperProduct<ARRAYS, kw_Operands> Hopper;
enum { BM = Shape::ROWS, BN = Shape::COLUMNS };

struct Stage {
  char* memory;

  static FUNCTION Stage at(char* memory) { return {memory}; }

  // The swizzle goes by address, so a K-major tile may start at any row.
  template <bool MN_MAJOR>
  FUNCTION Shared<T, BM, BOX, MN_MAJOR> a(int shift) const {
    return {memory + shift * 128};
  }

  template <bool MN_MAJOR>
  FUNCTION Shared<T, BOX, BN, !MN_MAJOR> b(int tap) const {
    return {memory + (BM + tap * BN) * 128};
  }
};

struct Corner {
  int batch[2], row, column;
};

// A window for TMA alone, on a matrix of one of the launch's tensor maps.
FUNCTION kw::Window<T, kw::EvenRows<false>, true> mapped(int map, int row, int column, int inner,
                                                         int outer, int box_rows = BOX) {
  return {nullptr, {}, 1, 1, 1, row, column, {inner, outer}, map, map, box_rows};
}

// Loads 64 k of LINES rows of a, or columns of b.
template <int MAP, int LINES>
FUNCTION void load_lines(Producer& producer, char* to, bool mn_major, int line, int k, int inner,
                         int outer) {
  enum { IS_SHARED = MAP == B_MAP, BOX_ROWS = LINES / (IS_SHARED ? CLUSTER : 1) };
  if (mn_major)
    start_copy<IS_SHARED>(producer, Shared<T, BOX, LINES>{to}, mapped(MAP, k, line, inner, outer));
  else
    start_copy<IS_SHARED>(producer, Shared<T, LINES, BOX>{to},
                          mapped(MAP, line, k, inner, outer, BOX_ROWS));
}

// A matrix's map ends with the two axes of batches, and has the size 1 along one that the matrix is
// broadcast along. Pairs have the last for their halves.
template <class Operands>
struct Loader {
  FUNCTION void load(Producer& producer, const HopperProduct<ARRAYS, Operands>& layout, Stage stage,
                     Corner corner, int step) {
    const auto batch = [&](int operand, int axis) {
      return layout.batch_steps[axis].of[operand] ? corner.batch[axis] : 0;
    };
    load_lines<A_MAP, BM>(producer, stage.memory, layout.a_order.mn_major, corner.row, step * BOX,
                          batch(0, 0), batch(0, 1));
    enum { LINES = BN / kw_PRODUCTS };
    UNROLL for (int half = 0; half < kw_PRODUCTS; ++half)
      load_lines<B_MAP, LINES>(producer, stage.b<false>(0).memory + half * LINES * 128,
                               layout.b_order.mn_major, corner.column, step * BOX, batch(1, 0),
                               kw_PRODUCTS > 1 ? half : batch(1, 1));
  }
};

// A stage is 64 channels of the taps that share x. TMA's im2col mode steps through the windows, and
// fills in the padding. The weight's map ends with the taps and the groups.
template <>
struct Loader<Windows> {
  int start[3], image, tap, channel;
  u16 shift[3];

  FUNCTION void load(Producer& producer, const HopperProduct<ARRAYS, Windows>& layout, Stage stage,
                     Corner corner, int step) {
    const Windows& windows = layout.operands;
    const int channels = int(windows.channels.size), group = corner.batch[0];
    if (step == 0) {
      image = corner.row, tap = channel = 0;
      UNROLL for (int i = 0; i < 3; ++i) {
        const WindowAxis& axis = windows.axes[i];
        const int outer = divide_narrow(image, axis.windows);
        start[i] = (image - outer * int(axis.windows.size)) * int(axis.stride) - int(axis.before);
        image = outer, shift[i] = 0;
      }
    }
    tma_load_im2col(shared_address(stage.memory), producer.maps[A_MAP], producer.full, windows.rank,
                    group * channels + channel, start, image, shift);
    producer.bytes += BM * 128;
    int i = 0;
    NO_UNROLL do {
      load_lines<B_MAP, BN>(producer, stage.b<false>(i).memory, false, corner.column, channel,
                            tap + i, group);
    } while (++i < layout.sharing.taps);

    if ((channel += BOX) < channels) return;
    channel = 0;
    u32 rest = tap += layout.sharing.taps;
    UNROLL for (int i = 0; i < 3; ++i) {
      const WindowAxis& axis = windows.axes[i];
      const u32 outer = divide_narrow(rest, axis.taps);
      shift[i] = u16((rest - outer * u32(axis.taps.size)) * u32(axis.dilation));
      rest = outer;
    }
  }
};
