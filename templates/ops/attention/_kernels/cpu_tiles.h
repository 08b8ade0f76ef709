// Weights are 2^48 times too large, which cancels in the end. So neither they nor their products
// are subnormal, which would cost some processors a hundred cycles each.
FUNCTION acc raised(acc score, acc origin) { return exp_times_power(score - origin, 48); }

// The same, but that a hidden key's weight is -0.
FUNCTION acc raised_or_hidden(acc score, acc origin) {
  return choose(score == -infinity(), -acc(0), raised(score, origin));
}
FUNCTION bool is_hidden(acc weight) { return as_bits(weight) == as_bits(-acc(0)); }

FUNCTION acc masked(acc score, acc mask) { return choose(mask == -infinity(), mask, score + mask); }

struct Task {
  const Arrays& arrays;
  acc* partials;
  const AttentionLayout& layout;
  Piece piece;
  acc scale;
  bool causal;

  int rows() const { return int(min(layout.queries - piece.first_query, i64(LANES))); }
  int keys_from(i64 key) const { return int(min(layout.keys - key, i64(CPU_KEYS))); }

  // How many of the `keys` from `key` on a row sees.
  int seen(int row, i64 key, int keys) const {
    return causal ? int(max(min(piece.first_query + row + 1 - key, i64(keys)), 0)) : keys;
  }

  const acc* query(int row, acc* buffer) const {
    const T* from =
        arrays.q + offset_of(layout.q, piece.batch, piece.head, piece.first_query + row, 0);
    return layout.width ? read_span(from, layout.q.column, layout.width, buffer) : buffer;
  }

  const acc* mask(int row, i64 key, int keys, acc* buffer) const {
    const T* from =
        arrays.mask + offset_of(layout.mask, piece.batch, piece.head, piece.first_query + row, key);
    return read_span(from, layout.mask.column, keys, buffer);
  }

  // Some tokens of k or v, as lines: where they lie if they are acc, and otherwise in `buffer`.
  template <class E>
  Factor tokens(const E* array, const Strides& strides, i64 key, int keys, int width,
                acc* buffer) const {
    const E* from = array + offset_of(strides, piece.batch, piece.key_head, key, 0);
    if constexpr (is_same_type<E, acc>) {
      return {from, strides.token, strides.column};
    } else {
      for (int j = 0; j < keys && width; ++j)
        gather(from + j * strides.token, strides.column, width, buffer + j * width);
      return {buffer, width, 1};
    }
  }

  void deliver(int row, acc* sums, acc top, acc total) const {
    const int width = layout.value_width;
    acc size = 0;
    _Pragma("omp simd reduction(+ : size)") for (int j = 0; j < width; ++j) size += abs(sums[j]);
    if (layout.doubts) total = marked_total(total, size, layout);
    if (piece.slot >= 0) {
      acc* to = partials + slot_offset(layout.schedule, piece.slot, row);
      SIMD for (int j = 0; j < layout.schedule.columns; ++j)
        to[j] = j < width ? sums[j] : 0;
      to[layout.schedule.columns] = top;
      to[layout.schedule.columns + 1] = total;
      return;
    }
    const acc inverse = inverse_of_total(total, layout);
    SIMD for (int j = 0; j < width; ++j)
      sums[j] *= inverse;
    scatter(sums, width,
            arrays.result +
                offset_of(layout.result, piece.batch, piece.head, piece.first_query + row, 0),
            layout.result.column);
  }
};

enum { WIDENED = is_same_type<T, acc> ? MAX_WIDTH : CPU_KEYS * MAX_WIDTH };

// A hidden key or value that is not finite spoils the sums, and then this gives false.
// StridedAccess again with SKIPS_HIDDEN, it gives the bits that any finite one would have.
template <bool SKIPS_HIDDEN>
__attribute__((noinline)) bool attend_by_lanes(const Task& task) {
  const AttentionLayout& layout = task.layout;
  const int rows = task.rows(), width = layout.width, value_width = layout.value_width;
  Line queries[MAX_WIDTH], sums[MAX_WIDTH], scores[CPU_KEYS] = {}, top, total = {};
  alignas(64) acc buffer[WIDENED];
  for (int d = 0; d < width; ++d) queries[d] = {};
  for (int c = 0; c < value_width; ++c) sums[c] = {};
  for (int row = 0; row < rows; ++row) {
    const acc* query = task.query(row, buffer);
    for (int d = 0; d < width; ++d) queries[d].of[row] = query[d];
  }
  SIMD for (int i = 0; i < LANES; ++i)
    top.of[i] = -infinity();

  for (i64 key = task.piece.first_step * CPU_KEYS; key < task.piece.end_step * CPU_KEYS;
       key += CPU_KEYS) {
    const int keys = task.keys_from(key);
    multiply(scores, nullptr, task.tokens(task.arrays.k, layout.k, key, keys, width, buffer),
             queries, keys, width, rows);
    const acc scale = task.scale;
    for (int j = 0; j < keys; ++j) {
      SIMD for (int i = 0; i < LANES; ++i)
        scores[j].of[i] = i < rows ? scores[j].of[i] * scale : 0;
    }
    for (int row = 0; layout.masked && row < rows; ++row) {
      const acc* mask = task.mask(row, key, keys, buffer);
      for (int j = 0; j < keys; ++j)
        scores[j].of[row] =
            SKIPS_HIDDEN ? masked(scores[j].of[row], mask[j]) : scores[j].of[row] + mask[j];
    }
    for (int row = 0; row < rows && task.seen(row, key, keys) < keys; ++row)
      for (int j = task.seen(row, key, keys); j < keys; ++j) scores[j].of[row] = -infinity();

    Line fade = top, origin, added = {};
    for (int j = 0; j < keys; ++j) {
      SIMD for (int i = 0; i < LANES; ++i)
        top.of[i] = max(top.of[i], scores[j].of[i]);
    }
    SIMD for (int i = 0; i < LANES; ++i)
      origin.of[i] = origin_for(top.of[i]);
    for (int j = 0; j < keys; ++j) {
      SIMD for (int i = 0; i < LANES; ++i)
        added.of[i] += scores[j].of[i] = SKIPS_HIDDEN
                                             ? raised_or_hidden(scores[j].of[i], origin.of[i])
                                             : raised(scores[j].of[i], origin.of[i]);
    }
    SIMD for (int i = 0; i < LANES; ++i) {
      fade.of[i] = exp(fade.of[i] - origin.of[i]);
      total.of[i] = total.of[i] * fade.of[i] + added.of[i];
    }
    const Factor v = task.tokens(task.arrays.v, layout.v, key, keys, value_width, buffer);
    multiply<SKIPS_HIDDEN>(sums, &fade, {v.numbers, v.depth_stride, v.line_stride}, scores,
                           value_width, keys, rows);
  }
  if (!SKIPS_HIDDEN && (layout.masked || task.causal) &&
      !all_finite(sums[0].of, value_width * LANES))
    return false;

  for (int row = 0; row < rows; ++row) {
    for (int c = 0; c < value_width; ++c) buffer[c] = sums[c].of[row];
    task.deliver(row, buffer, top.of[row], total.of[row]);
  }
  return true;
}

// Too few queries to fill the lanes, which follow the width instead.
__attribute__((noinline)) void attend_by_rows(const Task& task) {
  const AttentionLayout& layout = task.layout;
  const int rows = task.rows(), width = layout.width, value_width = layout.value_width;
  alignas(64) acc buffer[MAX_WIDTH], widened[CPU_FEW_ROWS][MAX_WIDTH],
      sums[CPU_FEW_ROWS][MAX_WIDTH];
  alignas(64) acc added[CPU_FEW_ROWS][MAX_WIDTH], scores[CPU_FEW_ROWS][CPU_KEYS];
  acc top[CPU_FEW_ROWS], total[CPU_FEW_ROWS] = {}, fade[CPU_FEW_ROWS];
  const acc* queries[CPU_FEW_ROWS];
  for (int row = 0; row < rows; ++row) {
    queries[row] = task.query(row, widened[row]);
    top[row] = -infinity();
    SIMD for (int c = 0; c < value_width; ++c)
      sums[row][c] = added[row][c] = 0;
  }
  const auto token = [&](const T* array, const Strides& strides, i64 key, int count) {
    const T* from = array + offset_of(strides, task.piece.batch, task.piece.key_head, key, 0);
    return count ? read_span(from, strides.column, count, buffer) : buffer;
  };

  for (i64 key = task.piece.first_step * CPU_KEYS; key < task.piece.end_step * CPU_KEYS;
       key += CPU_KEYS) {
    const int keys = task.keys_from(key);
    for (int j = 0; j < keys; ++j) {
      const acc* k = token(task.arrays.k, layout.k, key + j, width);
      for (int row = 0; row < rows; ++row)
        scores[row][j] = dot(queries[row], k, width) * task.scale;
    }
    for (int row = 0; row < rows; ++row) {
      acc *own = scores[row], higher = top[row], more = 0;
      if (layout.masked) {
        const acc* mask = task.mask(row, key, keys, buffer);
        SIMD for (int j = 0; j < keys; ++j)
          own[j] = masked(own[j], mask[j]);
      }
      for (int j = task.seen(row, key, keys); j < keys; ++j) own[j] = -infinity();
      for (int j = 0; j < keys; ++j) higher = max(higher, own[j]);
      const acc origin = origin_for(higher);
      _Pragma("omp simd reduction(+ : more)") for (int j = 0; j < keys; ++j) more += own[j] =
          raised_or_hidden(own[j], origin);
      fade[row] = exp(top[row] - origin);
      top[row] = higher;
      total[row] = total[row] * fade[row] + more;
    }
    for (int j = 0; j < keys; ++j) {
      const acc* v = token(task.arrays.v, layout.v, key + j, value_width);
      for (int row = 0; row < rows; ++row) {
        const acc weight = scores[row][j];
        if (is_hidden(weight)) continue;
        SIMD for (int c = 0; c < value_width; ++c)
          added[row][c] += weight * v[c];
      }
    }
    for (int row = 0; row < rows; ++row) {
      SIMD for (int c = 0; c < value_width; ++c)
        sums[row][c] = sums[row][c] * fade[row] + added[row][c], added[row][c] = 0;
    }
  }
  for (int row = 0; row < rows; ++row) task.deliver(row, sums[row], top[row], total[row]);
}
