// The operands' tiles in a stage, and the producer that loads them.

typedef HopperProduct<ARRAYS, kw_Operands> Hopper;
enum { BM = Shape::ROWS, BN = Shape::COLUMNS, SHARES_TAPS = !IS_LINEAR && CONSUMERS > 1 };

struct Stage {
  char* memory;

  static FUNCTION Stage at(char* memory) { return {memory}; }

  // The swizzle goes by address, so a K-major tile may start at any row.
  template <bool MN_MAJOR>
  FUNCTION Shared<T, BM, BOX, MN_MAJOR> a(int shift) const {
    return {memory + shift * 128};
  }

  template <bool MN_MAJOR>
  FUNCTION Shared<T, BOX, BN, !MN_MAJOR> b(int first_line) const {
    return {memory + (BM + first_line) * 128};
  }
};

struct Corner {
  int batch[2], row, column;
  int end;         // of its columns
  int matrix;      // counts the batches, and then the splits of K
  int first_step;  // of its split
};

// Loads 64 k of some rows of a, or columns of b. The blocks of a cluster each multicast every other
// box of b.
template <int MAP>
FUNCTION void load_lines(Producer& producer, char* to, bool mn_major, int lines, int line, int k,
                         int inner, int outer) {
  enum { SHARES = MAP == B_MAP ? CLUSTER : 1 };
  const int each = mn_major ? int(BOX) : lines / SHARES;
  const auto load = [&](int first, int i, int j) {
    const u32 place = shared_address(to) + first * 128;
    if (SHARES == 1) return tma_load(place, producer.maps[MAP], producer.full, i, j, inner, outer);
    tma_load_multicast(place, producer.maps[MAP], producer.full, i, j, inner, outer);
  };
  int first = blockIdx.x % SHARES * each;
  producer.bytes += lines * 128;
  if (__builtin_expect(!mn_major, true)) return load(first, k, line + first);
  NO_UNROLL for (; first < lines; first += SHARES * BOX)
    load(first, line + first, k);
}

// A matrix's map ends with the two axes of batches, and has the size 1 along one that the matrix is
// broadcast along. Pairs have the last for their halves.
FUNCTION void load_matrices(Producer& producer, const Hopper& layout, Stage stage, Corner corner,
                            int step, int kept) {
  const auto batch = [&](int operand, int axis) {
    return layout.is_batched >> (2 * operand + axis) & 1 ? corner.batch[axis] : 0;
  };
  const int k = (corner.first_step + step) * BOX, lines = layout.tile_columns;
  if (kept != A_MAP)
    load_lines<A_MAP>(producer, stage.memory, IS_LINEAR && layout.a_order.mn_major, BM, corner.row,
                      k, batch(0, 0), batch(0, 1));
  UNROLL for (int half = 0; half < kw_PRODUCTS && kept != B_MAP; ++half)
    load_lines<B_MAP>(producer, stage.b<false>(half * lines).memory, layout.b_order.mn_major, lines,
                      corner.column, k, batch(1, 0), kw_PRODUCTS > 1 ? half : batch(1, 1));
}

template <class Operands>
struct Loader {
  FUNCTION void load(Producer& producer, const Hopper& layout, Stage stage, Corner corner, int step,
                     int kept) {
    load_matrices(producer, layout, stage, corner, step, kept);
  }
};

// A stage is 64 channels of the taps that share x. TMA's im2col mode steps through the windows, and
// fills in the padding. The weight's map ends with the taps and the groups.
template <>
struct Loader<Windows> {
  int start[3], shift[3], image, tap, channel;

  template <class Layout>
  FUNCTION void load(Producer& producer, const Layout& layout, Stage stage, Corner corner, int step,
                     int kept) {
    const Windows& windows = layout.operands;
    if (windows.rank == 0) return load_matrices(producer, layout, stage, corner, step, kept);
    const int channels = int(windows.channels.size), group = corner.batch[0];
    if (step == 0) {
      u32 rest = corner.row, taps = corner.first_step;
      UNROLL for (int i = 0; i < 3; ++i) {
        const WindowAxis& axis = windows.axes[i];
        start[i] = fast_divmod(rest, axis.windows) * int(axis.stride) - int(axis.before);
      }
      image = rest, channel = fast_divmod(taps, layout.chunks) * BOX;
      tap = taps *= layout.sharing.taps;
      UNROLL for (int i = 0; i < 3; ++i)
        shift[i] = fast_divmod(taps, windows.axes[i].taps) * int(windows.axes[i].dilation);
    }
    const u16 shifts[] = {u16(shift[0]), u16(shift[1]), u16(shift[2])};
    tma_load_im2col(shared_address(stage.memory), producer.maps[A_MAP], producer.full, windows.rank,
                    group * channels + channel, start, image, shifts);
    producer.bytes += BM * 128;
    const int lines = layout.tile_columns;
    NO_UNROLL for (int i = 0; i < (SHARES_TAPS ? layout.sharing.taps : 1) && kept != B_MAP; ++i)
      load_lines<B_MAP>(producer, stage.b<false>(i * lines).memory, false, lines, corner.column,
                        channel, tap + i, group);
    bool carries = (channel += BOX) >= channels;
    if (carries) channel = 0, tap += layout.sharing.taps;
    UNROLL for (int i = 0; i < 3; ++i) {
      shift[i] += carries ? layout.shift_steps[i] : 0;
      carries = shift[i] == layout.shift_ends[i];
      if (carries) shift[i] = 0;
    }
  }
};
