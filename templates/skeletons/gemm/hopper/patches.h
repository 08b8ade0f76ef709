// Sums leave through shared memory in patches of 64 x 64, whose lines run along the epilogue's
// grain. So the epilogue reads and writes whole vectors in either memory order. Of pairs, a patch
// has PATCH_COLUMNS first products and then as many second ones.
enum { PATCH_COLUMNS = BOX / kw_PRODUCTS };
typedef Parts<PATCH_COLUMNS> Patches;

FUNCTION float* patch_of(const Group& group) {
  return (float*)(group.memory + STAGING_AT + (WARPS > 4 ? group.warpgroup * PATCH_BYTES : 0));
}

// The index of a line's element. The swizzle keeps both ways of writing, and the reads, off one
// another's banks.
FUNCTION int in_patch(int line, int place) {
  return line * BOX + (place ^ ((line & 3) ^ (line >> 2 & 1)) << 3 ^ (place >> 5) << 2);
}

FUNCTION void write_patch(const Group& group, const Accumulators& total, int index, bool transposes,
                          int thread) {
  float* const patch = patch_of(group);
  const int row = thread / WARP * 16 + thread % WARP / 4, column = thread % 4 * 2;
  named_barrier(1 + group.warpgroup, WARPGROUP);
  Patches::visit(total, index, [&](const Values<acc, 32>& part) {
    if (transposes) {
      UNROLL for (int i = 0; i < 32; ++i)
        patch[in_patch(column + i % 2, row + i / 2 % 2 * 8) + i / 4 * 8 * BOX] = part.of[i];
    } else {
      UNROLL for (int i = 0; i < 32; i += 2) {
        const int place = in_patch(row, column + i / 4 * 8) + i / 2 % 2 * 8 * BOX;
        *(float2*)(patch + place) = {part.of[i], part.of[i + 1]};
      }
    }
  });
  named_barrier(1 + group.warpgroup, WARPGROUP);
}

template <int N>
FUNCTION Values<acc, N * kw_PRODUCTS> read_patch(const float* patch, int line, int place,
                                                 bool across) {
  constexpr int AT_ONCE = N < 4 ? N : 4;
  Values<acc, N * kw_PRODUCTS> sums;
  UNROLL for (int j = 0; j < N * kw_PRODUCTS; j += AT_ONCE) {
    const int other = j / N * PATCH_COLUMNS;
    const int index =
        in_patch(across ? line ^ other : line, (across ? place : place ^ other) + j % N);
    const Words<AT_ONCE> words = load_words<AT_ONCE>((const u32*)patch + index);
    UNROLL for (int w = 0; w < AT_ONCE; ++w)
      sums.of[j + w] = as_float(words.word[w]);
  }
  return sums;
}

// Where a sum of a patch lies in the product.
struct Spot {
  int row, column, line, along;
  bool exists;
};

// The patch starts at `corner`, and has `rows` rows of its tile.
FUNCTION Spot spot_at(const Hopper& layout, Corner corner, int rows, int down, int right) {
  const Placing<ARRAYS>& placing = layout.placing;
  const int row = corner.row + down, column = corner.column + right;
  const int line = divide_narrow(row, placing.line), along = row - line * int(placing.line.size);
  return {row, column, line, along,
          bool(down < rows & line < placing.lines & along < placing.used & column < corner.end &
               (kw_PRODUCTS == 1 || right < PATCH_COLUMNS))};
}

FUNCTION kw::AlignedAccess<ARRAYS> run_at(const Placing<ARRAYS>& placing, Offsets<ARRAYS> batch,
                                          Spot spot) {
  kw::AlignedAccess<ARRAYS> run;
  UNROLL for (int k = 2; k < ARRAYS; ++k)
    run.at.of[k] = batch.of[k] + i64(spot.along) * placing.of_place[k] +
                   i64(spot.line) * placing.of_line[k] + i64(spot.column) * placing.of_column[k];
  return run;
}

// A thread has N elements at one place of every 2 N-th line. The patch has `rows` rows of its tile.
// Shared memory is slow to answer while wgmma runs, so each kind of read is started for all at
// once.
template <int N, class Fill>
FUNCTION void finish_patch(Fill fill, const float* patch, const Hopper& layout, Arrays arrays,
                           const Scalars& scalars, Offsets<ARRAYS> batch, Corner corner, int rows,
                           int thread) {
  constexpr int SPACING = 2 * N, AT_ONCE = 4;
  const Placing<ARRAYS>& placing = layout.placing;
  const bool across = layout.order.mn_major;
  const u32 repeats = N == 1 ? 0 : layout.repeats;
  const int place = thread % (BOX / N) * N;
  NO_UNROLL for (int pass = 0; pass < BOX / SPACING / AT_ONCE; ++pass) {
    const int first = thread / (BOX / N) + pass * AT_ONCE * SPACING;
    kw::AlignedAccess<ARRAYS> runs[AT_ONCE];
    bool exists[AT_ONCE];
    Inputs<N> whole[AT_ONCE];
    Inputs<1> repeated[AT_ONCE];
    UNROLL for (int i = 0; i < AT_ONCE; ++i) {
      const Spot spot = spot_at(layout, corner, rows, across ? place : first + i * SPACING,
                                across ? first + i * SPACING : place);
      exists[i] = spot.exists;
      runs[i] = run_at(placing, batch, spot);
      whole[i] = {}, repeated[i] = {};
      load(whole[i], arrays, scalars, runs[i], exists[i] ? EPILOGUE_ARRAYS & ~repeats : 0);
      load(repeated[i], arrays, scalars, runs[i], exists[i] ? EPILOGUE_ARRAYS & repeats : 0);
    }
    if (pass == 0) fill();
    Values<acc, N * kw_PRODUCTS> sums[AT_ONCE];
    UNROLL for (int i = 0; i < AT_ONCE; ++i)
      sums[i] = read_patch<N>(patch, first + i * SPACING, place, across);
    __syncwarp();  // keeps each read from sinking to the store that uses it
    UNROLL for (int i = 0; i < AT_ONCE; ++i) {
      if (N > 1) include_repeated(whole[i], repeated[i]);
      const Outputs<N> out =
          finished(kw_careful::times(sums[i], kw_careful::scale_of(scalars)), whole[i], scalars);
      if (exists[i]) store(out, arrays, runs[i]);
    }
  }
}

FUNCTION void finish_tile(const Group& group, const Accumulators& total, const Hopper& layout,
                          Arrays arrays, const Scalars& scalars, Corner corner) {
  const int thread = threadIdx.x % WARPGROUP;
  const bool transposes = layout.order.mn_major != IS_TRANSPOSED;
  const Offsets<ARRAYS> batch = batch_offsets(layout, corner);
  NO_UNROLL for (int index = 0; index < Patches::COUNT; ++index) {
    const int down = Patches::row(group, index), rows = layout.tile_rows - down;
    const Corner part = {{}, corner.row + down, corner.column + Patches::column(index), corner.end};
    if (part.column >= corner.end) continue;
    const auto fill = [&] { write_patch(group, total, index, transposes, thread); };
    if (layout.order.vector == VECTOR)
      finish_patch<VECTOR>(fill, patch_of(group), layout, arrays, scalars, batch, part, rows,
                           thread);
    else
      finish_patch<1>(fill, patch_of(group), layout, arrays, scalars, batch, part, rows, thread);
  }
}
