// Sums leave through shared memory in patches of 64 x 64, whose lines run along the epilogue's grain.
// So the epilogue reads and writes whole vectors in either memory order.

// The index of a line's element. The swizzle keeps both ways of writing, and the reads, off one
// another's banks.
FUNCTION int in_patch(int line, int place) {
  return line * BOX + (place ^ ((line & 3) ^ (line >> 2 & 1)) << 3 ^ (place >> 5) << 2);
}

template <int PATCH, class Shape>
FUNCTION void write_patch(float* patch, const Sums<Shape>& sums, bool transposes, int thread) {
  constexpr int LENGTH = 128 / Sums<Shape>::PARTS;
  const float* held = sums.of[32 * PATCH / LENGTH] + 32 * PATCH % LENGTH;
  const int row = thread / WARP * 16 + thread % WARP / 4, column = thread % 4 * 2;
  if (transposes) {
    UNROLL for (int i = 0; i < 32; ++i) patch[in_patch(column + i % 2, row + i / 2 % 2 * 8) + i / 4 * 8 * BOX] = held[i];
  } else {
    UNROLL for (int i = 0; i < 32; i += 2)
      *(float2*)(patch + in_patch(row, column + i / 4 * 8) + i / 2 % 2 * 8 * BOX) = {held[i], held[i + 1]};
  }
}

template <int N>
FUNCTION Values<acc, N> read_patch(const float* patch, int line, int place) {
  constexpr int AT_ONCE = N < 4 ? N : 4;
  Values<acc, N> sums;
  UNROLL for (int j = 0; j < N; j += AT_ONCE) {
    const Words<AT_ONCE> words = load_words<AT_ONCE>((const u32*)patch + in_patch(line, place + j));
    UNROLL for (int w = 0; w < AT_ONCE; ++w) sums.of[j + w] = as_float(words.word[w]);
  }
  return sums;
}

// A thread has N elements at one place of every 2 N-th line.
template <int N>
FUNCTION void finish_patch(const float* patch, const Problem& product, Arrays arrays, const Scalars& scalars, Corner corner, int thread) {
  constexpr int SPACING = 2 * N, AT_ONCE = 4;
  const bool across = product.epilogue.across;
  const int first = thread / (BOX / N), place = thread % (BOX / N) * N;
  const int row = corner.row + (across ? place : first), column = corner.column + (across ? first : place);
  const int rows_left = int(product.rows.count) - row, columns_left = int(product.columns) - column;
  if (rows_left <= 0 || columns_left <= 0) return;
  const int lines_left = min(across ? columns_left : rows_left, BOX - first);
  const Offsets<ARRAYS>& line_step = across ? product.column_step : product.rows.strides[0];
  SpreadRun<ARRAYS> runs[AT_ONCE];
  runs[0] = run_along_grain(product, advance(locate(product.batches, corner.batch) + locate(product.rows, row), product.column_step, column));

  NO_UNROLL for (int line = 0; line < lines_left; line += AT_ONCE * SPACING) {
    Inputs<N> in[AT_ONCE];
    UNROLL for (int i = 0; i < AT_ONCE; ++i) {
      runs[i] = {advance(runs[0].at, line_step, i * SPACING), runs[0].repeats};
      if (line + i * SPACING < lines_left) load(in[i], arrays, scalars, runs[i], EPILOGUE_ARRAYS);
    }
    UNROLL for (int i = 0; i < AT_ONCE; ++i) {
      if (line + i * SPACING >= lines_left) break;
      store(finished(read_patch<N>(patch, first + line + i * SPACING, place), in[i], scalars), arrays, runs[i]);
    }
    if (AT_ONCE * SPACING >= BOX) break;
    runs[0].at = advance(runs[0].at, line_step, AT_ONCE * SPACING);
  }
}

template <class Shape>
FUNCTION void finish_tile(const Sums<Shape>& sums, float* patch, const Problem& product, Arrays arrays, const Scalars& scalars, Corner corner, int group) {
  constexpr int ACROSS = Shape::COLUMNS / BOX;
  const int thread = threadIdx.x % WARPGROUP;
  const bool transposes = product.epilogue.across != Sums<Shape>::TRANSPOSED;
  NO_UNROLL for (int index = 0; index < 4; ++index) {
    const int down = Shape::TAKES_TURNS ? index / ACROSS : group;
    const Corner part = {corner.batch, corner.row + down * BOX, corner.column + index % ACROSS * BOX};
    if (part.row >= product.rows.count || part.column >= product.columns) continue;
    named_barrier(1 + group, WARPGROUP);
    if (index == 0) write_patch<0>(patch, sums, transposes, thread);
    if (index == 1) write_patch<1>(patch, sums, transposes, thread);
    if (index == 2) write_patch<2>(patch, sums, transposes, thread);
    if (index == 3) write_patch<3>(patch, sums, transposes, thread);
    named_barrier(1 + group, WARPGROUP);
    if (product.epilogue.vector == VECTOR)
      finish_patch<VECTOR>(patch, product, arrays, scalars, part, thread);
    else
      finish_patch<1>(patch, product, arrays, scalars, part, thread);
  }
}
