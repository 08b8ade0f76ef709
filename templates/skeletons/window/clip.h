// Which of a window's taps are inside the input.

// How many taps lie less than `distance` past the window's start.
FUNCTION i32 taps_within(i64 distance, PARAMETER PoolAxis& axis) {
  if (distance <= 0) return 0;
  if (distance > (axis.taps - 1) * axis.dilation.size) return i32(axis.taps);
  return i32(divide(distance - 1, axis.dilation)) + 1;
}

struct Clipped {
  Offsets<2> at;        // the first tap that is inside, and the result
  i32 taps[POOL_AXES];  // inside, along each axis
  i64 padded_count;     // inside the input or its padding
};

FUNCTION Clipped unclipped(Offsets<2> at) {
  const Clipped window = {at, {1, 1, 1, 1}, 1};
  return window;
}

// Moves a window to a place along axis `a`.
FUNCTION void clip(LOCAL Clipped& window, int a, i64 place, PARAMETER PoolLayout& layout) {
  PARAMETER PoolAxis& axis = layout.axes[a];
  const i64 start = place * axis.stride - axis.before;
  const i32 skipped = taps_within(-start, axis);
  window.taps[a] = taps_within(axis.size - start, axis) - skipped;
  window.padded_count *= taps_within(axis.size + axis.after - start, axis);
  window.at.of[SOURCE] += (start + skipped * axis.dilation.size) * axis.step.of[SOURCE];
  window.at.of[TARGET] += place * axis.step.of[TARGET];
}

FUNCTION i64 count_of(Clipped window) {
  return i64(window.taps[0]) * window.taps[1] * window.taps[2] * window.taps[3];
}

// Goes through a window's rows: its taps along every axis but the last.
struct TapRows {
  i64 at;
  i32 tap[POOL_AXES];
};

// Says whether there was a further row.
FUNCTION bool next_row(LOCAL TapRows& rows, Clipped window, PARAMETER PoolLayout& layout) {
  UNROLL for (int a = 1; a < POOL_AXES; ++a) {
    rows.at += layout.axes[a].tap_step;
    if (++rows.tap[a] < window.taps[a]) return true;
    if (a + 1 >= layout.rank) break;
    rows.at -= rows.tap[a] * layout.axes[a].tap_step;
    rows.tap[a] = 0;
  }
  return false;
}
