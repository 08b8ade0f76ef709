// The quick epilogue, for one result of type T whose rows are contiguous. It runs on the
// accumulators where they lie. A warp rounds 16 rows of 64 columns into a box of shared memory,
// which leaves while the next is made.

// Stores a box that TMA cannot: a lane has N elements of some rows.
template <int N>
FUNCTION void copy_box(const char* box, T* to, int step, int rows, int columns, int lane) {
  enum { LANES = BOX / N < WARP ? BOX / N : WARP, COUNT = 16 * BOX / N / WARP };
  enum { AT_ONCE = COUNT < 8 ? COUNT : 8, TURNS = BOX / N / LANES };
  NO_UNROLL for (int first = 0; first < COUNT; first += AT_ONCE) {
    kw::Vector<T, N> pieces[AT_ONCE];
    const auto row = [&](int i) { return (first + i) / TURNS * (WARP / LANES) + lane / LANES; };
    const auto column = [&](int i) { return (i % TURNS * LANES + lane % LANES) * N; };
    UNROLL for (int i = 0; i < AT_ONCE; ++i)
      pieces[i] =
          load_aligned<N>((const T*)(box + swizzled(row(i), column(i) / 8)) + column(i) % 8);
    UNROLL for (int i = 0; i < AT_ONCE; ++i)
      if ((row(i) < rows) & (column(i) < columns))
        store_aligned<N>(to + (i64(row(i)) * step + column(i)), pieces[i]);
  }
}

struct BoxStore {
  Group& group;
  const Hopper& layout;
  Arrays arrays;
  const Scalars& scalars;
  Corner corner;

  // A plain epilogue's inputs for a thread's columns of the box that starts at `first`.
  FUNCTION void load_columns(Inputs<2> (&pairs)[BOX / 8], int first) const {
    if (layout.epilogue != BOXES_BY_COLUMN || first >= corner.end) return;
    const int column = first + group.lane % 4 * 2, left = corner.end - column;
    const Offsets<ARRAYS> at = Offsets<ARRAYS>() + column;
    UNROLL for (int i = 0; i < BOX / 8; ++i)
      if (8 * i < left)
        load(pairs[i], arrays, scalars, kw::aligned_access(at + 8 * i),
             EPILOGUE_ARRAYS & ~kw_MAY_BE_NONE);
  }

  // Any epilogue's, for all of a thread's entries.
  FUNCTION Inputs<32> load_entries(int first_row, int first) const {
    const Placing<ARRAYS>& placing = layout.placing;
    Inputs<32> in = {};
    UNROLL for (int r = 0; r < 2; ++r) {
      const int row = min(first_row + group.lane / 4 + 8 * r, placing.used - 1);
      const int column = first + group.lane % 4 * 2;
      Offsets<ARRAYS> at = batch_offsets(layout, corner);
      UNROLL for (int k = 2; k < ARRAYS; ++k)
        at.of[k] += i64(row) * placing.of_place[k];
      Inputs<1> repeated = {};
      load(repeated, arrays, scalars, kw::aligned_access(at), EPILOGUE_ARRAYS & layout.repeats);
      UNROLL for (int i = 0; i < BOX / 8; ++i) {
        Inputs<2> pair = {};
        load(pair, arrays, scalars, kw::aligned_access(at + column + 8 * i),
             column + 8 * i < corner.end ? EPILOGUE_ARRAYS & ~layout.repeats : 0);
        include_repeated(pair, repeated);
        UNROLL for (int j = 0; j < 2; ++j)
          copy_input(in, 4 * i + 2 * r + j, pair, j);
      }
    }
    return in;
  }

  FUNCTION void store(const kw::Vector<T, 32>& results, int row, int column) {
    char* const box = box_to_fill(group);
    UNROLL for (int n = 0; n < 4; ++n) {
      const u32* words = results.word + 4 * n;
      store_matrices(shared_address(box) + (group.box_place ^ 32 * n), words[0], words[1], words[2],
                     words[3]);
    }
    const int columns = corner.end - column;
    if (group.usable_maps >> RESULT_MAP & 1 && (columns >= BOX || corner.end == layout.columns))
      return send_box(group, box, RESULT_MAP, row, column, corner.batch[0], corner.batch[1]);
    if (group.lane == 0) commit_stores();  // so that the boxes still take turns
    __syncwarp();
    const int step = layout.placing.of_place[ARRAYS - 1], rows = layout.placing.used - row;
    T* const to = (T*)only_result(arrays) +
                  (batch_offsets(layout, corner).of[ARRAYS - 1] + i64(row) * step + column);
    if (__builtin_expect(layout.result_vector == 8, true))
      return copy_box<8>(box, to, step, rows, columns, group.lane);
    if (layout.result_vector > 1) return copy_box<2>(box, to, step, rows, columns, group.lane);
    copy_box<1>(box, to, step, rows, columns, group.lane);
  }

  // `pairs` has a plain epilogue's inputs for the first box.
  template <bool IS_PLAIN>
  FUNCTION void run(const Accumulators& total, Inputs<2> (&pairs)[BOX / 8]) {
    typedef Parts<BOX> Boxes;
    NO_UNROLL for (int column = corner.column, across = 0; column < corner.end;
                   column += BOX, ++across) {
      Inputs<32> in = {};
      UNROLL for (int i = 0; i < 32 && IS_PLAIN; ++i)
        copy_input(in, i, pairs[i / 4], i % 2);
      if (IS_PLAIN) load_columns(pairs, column + BOX);
      NO_UNROLL for (int slab = 0; slab < BM / SLAB; ++slab) {
        const int row = corner.row + slab * SLAB + group.warp * 16;
        if (row >= layout.placing.used) break;
        if (!IS_PLAIN) in = load_entries(row, column);
        Values<acc, 32 * kw_PRODUCTS> products;
        Boxes::visit(total, slab * Boxes::ACROSS + across,
                     [&](const auto& part) { products = part; });
        products = kw_careful::times(products, kw_careful::scale_of(scalars));
        kw::Vector<T, 32> results;
        round_into(results, only_result(finished<IS_PLAIN>(products, in, scalars)));
        store(results, row, column);
      }
    }
  }
};

// Leaves a split of K in the workspace, straight from the registers.
FUNCTION void store_partials(const Group& group, const Accumulators& total, const Hopper& layout,
                             acc* partials, Corner corner) {
  const int row = corner.row + group.warp * 16 + group.lane / 4, rows = layout.placing.used;
  const int column = corner.column + group.lane % 4 * 2;
  partials += (i64(corner.matrix) * rows + row) * layout.pitch + column;
  UNROLL for (int i = 0; i < BM * BN / THREADS; i += 2) {
    const int down = i / (BN / 2) * SLAB + i / 2 % 2 * 8, right = i % (BN / 2) / 4 * 8;
    if ((row + down < rows) & (column + right < corner.end))
      *(float2*)(partials + down * layout.pitch + right) = {total.of[i], total.of[i + 1]};
  }
}
