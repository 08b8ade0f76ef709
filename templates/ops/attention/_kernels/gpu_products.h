// What a warp does with its queries, as BANDS matrices of 16 rows.

typedef Matrix<T> X;
enum { WARP_ROWS = IS_FEW ? ROWS : ROWS / GPU_WARPS, WARP_KEYS = IS_FEW ? STEP / GPU_WARPS : STEP };
enum { BANDS = WARP_ROWS / 16, OWN_ROWS = BANDS * X::ROWS };

// A lane's part of the warp's rows by WIDTH columns.
template <int WIDTH>
struct Strip {
  enum { OWN_COLUMNS = WIDTH / 16 * X::COLUMNS };
  MatrixC<T> of[BANDS][WIDTH / 16];
};

template <int WIDTH>
FUNCTION LOCAL acc& entry(LOCAL Strip<WIDTH>& strip, int r, int j) {
  return strip.of[r / X::ROWS][j / X::COLUMNS].of[r % X::ROWS][j % X::COLUMNS];
}

FUNCTION int own_row(int lane, int r) { return r / X::ROWS * 16 + X::row(lane, r % X::ROWS); }
FUNCTION int own_column(int lane, int j) {
  return j / X::COLUMNS * 16 + X::column(lane, j % X::COLUMNS);
}

typedef Strip<WARP_KEYS> Scores;
typedef Strip<SLICE> OutputAccumulators;

// Online softmax: the weights so far are relative to the running max, `top`. A lane's `total` is of
// its own columns.
struct Rows {
  OutputAccumulators sums;
  acc top[OWN_ROWS], total[OWN_ROWS];
};

FUNCTION void start_rows(LOCAL Rows& rows) {
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    rows.top[r] = -infinity();
    rows.total[r] = 0;
    UNROLL for (int j = 0; j < OutputAccumulators::OWN_COLUMNS; ++j)
      entry(rows.sums, r, j) = 0;
  }
}

FUNCTION void add_scores(LOCAL Scores& scores, SHARED const T* queries, SHARED const T* keys,
                         int lane) {
  enum { AT_ONCE = X::K == 16 ? LINE : X::K };  // which keeps the code of plain multiply-adds short
  NO_UNROLL for (int first = 0; first < LINE; first += AT_ONCE) {
    UNROLL for (int d = 0; d < AT_ONCE; d += X::K) {
      MatrixA<T> a[BANDS];
      UNROLL for (int m = 0; m < BANDS; ++m)
        load_fragment<true>(a[m], ChunkPart{queries, 16 * m, first + d}, lane);
      UNROLL for (int n = 0; n < WARP_KEYS / 16; ++n) {
        MatrixB<T> b;
        load_fragment<true>(b, ChunkPart{keys, 16 * n, first + d}, lane);
        UNROLL for (int m = 0; m < BANDS; ++m)
          multiply_add(scores.of[m][n], a[m], b);
      }
    }
  }
}

FUNCTION void scale_scores(LOCAL Scores& scores, acc scale) {
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    UNROLL for (int j = 0; j < Scores::OWN_COLUMNS; ++j)
      entry(scores, r, j) *= scale;
  }
}

FUNCTION void add_mask(LOCAL Scores& scores, GLOBAL const T* mask, PARAMETER Strides& strides,
                       int rows, int keys, int lane) {
  UNROLL for (int j = 0; j < Scores::OWN_COLUMNS; ++j) {
    GLOBAL const T* column = mask + min(own_column(lane, j), keys - 1) * strides.column;
    UNROLL for (int r = 0; r < OWN_ROWS; ++r)
      entry(scores, r, j) += acc(column[min(own_row(lane, r), rows - 1) * strides.token]);
  }
}

FUNCTION void hide_keys(LOCAL Scores& scores, int keys, int diagonal, int lane) {
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    const int seen = min(keys, diagonal + own_row(lane, r) + 1);
    UNROLL for (int j = 0; j < Scores::OWN_COLUMNS; ++j) {
      if (own_column(lane, j) >= seen) entry(scores, r, j) = -infinity();
    }
  }
}

// Turns scores, of which 1 is worth `unit`, into weights.
FUNCTION void raise_scores(LOCAL Scores& scores, LOCAL Rows& rows, acc unit) {
  acc fade[OWN_ROWS];
  bool moved = false;
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    acc peak = entry(scores, r, 0);
    UNROLL for (int j = 1; j < Scores::OWN_COLUMNS; ++j)
      peak = max(peak, entry(scores, r, j));
    peak = matrix_row_max<T>(peak);
    const bool moves = (peak - rows.top[r]) * unit > SLACK;
    const acc top = moves ? peak : rows.top[r], origin = origin_for(top);
    fade[r] = moves ? weight_of(rows.top[r] - origin, unit) : 1;
    moved |= moves;
    rows.top[r] = top;
    acc total = 0;
    UNROLL for (int j = 0; j < Scores::OWN_COLUMNS; ++j)
      total += entry(scores, r, j) = weight_of(entry(scores, r, j) - origin, unit);
    rows.total[r] = rows.total[r] * fade[r] + total;
  }
  if (!moved) return;
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    UNROLL for (int j = 0; j < OutputAccumulators::OWN_COLUMNS; ++j)
      entry(rows.sums, r, j) *= fade[r];
  }
}

// The chunk comes as a bit. Given its number, clang indexes the sums by it, and moves them to
// memory.
FUNCTION void add_values(LOCAL Rows& rows, LOCAL const Scores& weights, u32 chunk_bit,
                         SHARED const T* values, int lane) {
  UNROLL for (int c = 0; c < SLICE / LINE; ++c) {
    if (!(chunk_bit >> c & 1)) continue;
    UNROLL for (int key = 0; key < WARP_KEYS; key += X::K) {
      MatrixA<T> a[BANDS];
      UNROLL for (int m = 0; m < BANDS; ++m)
        a_from_c(a[m], weights.of[m][key / 16], key % 16 / X::K, lane);
      UNROLL for (int n = 0; n < LINE / 16; ++n) {
        MatrixB<T> b;
        load_fragment<false>(b, ChunkPart{values, key, 16 * n}, lane);
        UNROLL for (int m = 0; m < BANDS; ++m)
          multiply_add(rows.sums.of[m][c * LINE / 16 + n], a[m], b);
      }
    }
  }
}

FUNCTION void mark_rows(LOCAL Rows& own, PARAMETER AttentionLayout& layout) {
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    acc size = 0;
    UNROLL for (int j = 0; j < OutputAccumulators::OWN_COLUMNS; ++j)
      size += abs(entry(own.sums, r, j));
    own.total[r] = marked_total(own.total[r], size, layout);
  }
}

FUNCTION void store_partials(LOCAL Rows& own, GLOBAL acc* partials, PARAMETER Schedule& schedule,
                             acc unit, int rows, int lane) {
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    const acc total = matrix_row_sum<T>(own.total[r]);
    if (own_row(lane, r) >= rows) continue;
    GLOBAL acc* to = partials + slot_offset(schedule, 0, own_row(lane, r));
    UNROLL for (int j = 0; j < OutputAccumulators::OWN_COLUMNS; ++j) {
      if (j / X::COLUMNS * 16 < schedule.columns) to[own_column(lane, j)] = entry(own.sums, r, j);
    }
    if (own_column(lane, 0) == 0)
      to[schedule.columns] = own.top[r] * unit, to[schedule.columns + 1] = total;
  }
}

FUNCTION void store_results(LOCAL Rows& own, GLOBAL T* result, PARAMETER AttentionLayout& layout,
                            int rows, int columns, int lane) {
  enum { RUN = int(X::RUN) < VECTOR ? int(X::RUN) : int(VECTOR) };
  UNROLL for (int r = 0; r < OWN_ROWS; ++r) {
    const acc inverse = inverse_of_total(matrix_row_sum<T>(own.total[r]), layout);
    if (own_row(lane, r) >= rows) continue;
    GLOBAL T* to = result + own_row(lane, r) * layout.result.token;
    if (layout.vectors & RESULT_VECTORS) {
      UNROLL for (int j = 0; j < OutputAccumulators::OWN_COLUMNS; j += RUN) {
        Values<acc, RUN> values;
        UNROLL for (int i = 0; i < RUN; ++i)
          values.of[i] = entry(own.sums, r, j + i) * inverse;
        Vector<T, RUN> pack;
        round_into(pack, values);
        if (own_column(lane, j) < columns) store_aligned(to + own_column(lane, j), pack);
      }
    } else {
      UNROLL for (int j = 0; j < OutputAccumulators::OWN_COLUMNS; ++j) {
        if (own_column(lane, j) < columns)
          to[own_column(lane, j) * layout.result.column] = T(entry(own.sums, r, j) * inverse);
      }
    }
  }
}
