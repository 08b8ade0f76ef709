// How a CPU task reads and writes a panel. Each SIMD lane has a line, so loops need neighbouring
// lines side by side. An array that lies otherwise is packed into a buffer, as in a GEMM. Lanes
// past the last line repeat it, so no loop has a remainder.

template <class A>
constexpr int LANES_OF = SIMD_BYTES / sizeof(A) < 4 ? 4 : SIMD_BYTES / sizeof(A);

template <class A>
struct Panel {
  A* data;
  i64 pitch;
  int line_mask;      // 0 if all lines share one vector
  const i64* starts;  // of lengthwise lines, unless they are `pitch` apart

  FUNCTION A* at(int step, int line) const { return data + step * pitch + (line & line_mask); }
  FUNCTION A* along(int line) const { return data + (starts ? starts[line] : line * pitch); }
};

struct PanelSource {
  i64 offset = 0;
  int lines = 0, steps = 0;
  bool is_lengthwise = false;

  // Returns whether the panel has to be read anew.
  FUNCTION bool change_to(const PanelSource& next) {
    const bool is_same =
        next.offset == offset && next.lines == lines && next.is_lengthwise == is_lengthwise;
    if (is_same && next.steps <= steps) return false;
    *this = next;
    return true;
  }
};

// Whether lines of that many contiguous steps take less time lengthwise than transposed.
template <int LANES>
FUNCTION bool suits_lengthwise(i64 stride, i64 steps) {
  return stride == 1 && steps >= max(2 * LANES, 16);
}

// From this many dense lines on, each step is converted as a span.
enum { PANEL_SPAN = 48 };

template <int LANES, class A, class E>
FUNCTION bool needs_no_packing(const PanelShape& shape) {
  return is_same_type<A, E> && shape.starts.are_spaced(1, shape.lines) && shape.lines % LANES == 0;
}

// The panel of one number.
template <int LANES, class A>
FUNCTION Panel<const A> repeat_number(A number, const PanelShape& shape, A* buffer) {
  gather(&number, 0, shape.is_lengthwise ? shape.steps : LANES, buffer);
  return {buffer, 0, 0};
}

template <class A, class E>
FUNCTION Panel<const A> read_lengthwise(const E* from, const PanelShape& shape, A* buffer) {
  if (is_same_type<A, E> && shape.stride == 1) return {(const A*)from, 0, 0, shape.starts.of};
  const int steps = shape.steps, lines = shape.starts.are_spaced(0, shape.lines) ? 1 : shape.lines;
  if (shape.starts.are_spaced(steps * shape.stride, lines))
    gather(from, shape.stride, lines * steps, buffer);
  else
    for (int j = 0; j < lines; ++j)
      gather(from + shape.starts.of[j], shape.stride, steps, buffer + j * steps);
  return {buffer, lines > 1 ? steps : 0};
}

// The panel of an array whose lines are all the same, such as a norm's weight.
template <int LANES, class A, class E>
FUNCTION Panel<const A> repeat_in_lanes(const E* from, i64 stride, int steps, A* buffer) {
  A converted[PANEL_ELEMENTS / LANES];
  const A* const values = read_span(from, stride, steps, converted);
  for (int s = 0; s < steps; ++s)
    Simd<A, LANES>::at(buffer + s * LANES) = values[s] - typename Simd<A, LANES>::Vector{};
  return {buffer, LANES, 0};
}

template <int LANES, class A, class E>
__attribute__((noinline)) Panel<const A> read_panel(const E* from, const PanelShape& shape,
                                                    A* buffer) {
  if (shape.is_lengthwise) return read_lengthwise(from, shape, buffer);
  if (needs_no_packing<LANES, A, E>(shape)) return {(const A*)from, shape.stride, -1};
  const int lines = shape.lines, steps = shape.steps, pitch = (lines + LANES - 1) & -LANES;
  if (shape.starts.are_spaced(0, lines))
    return repeat_in_lanes<LANES>(from, shape.stride, steps, buffer);
  typedef decltype(bits_of_size<sizeof(E)>()) B;
  if (shape.starts.are_spaced(1, lines) && lines >= PANEL_SPAN) {
    for (int s = 0; s < steps; ++s) {
      A* const row = buffer + s * pitch;
      gather(from + s * shape.stride, 1, lines, row);
      _Pragma("GCC unroll 1") for (int j = lines; j < pitch; ++j) row[j] = row[lines - 1];
    }
  } else if constexpr (is_same_type<A, E>) {
    move_panel<true>((B*)from, shape, (B*)buffer, pitch);
  } else {
    alignas(64) B packed[PANEL_ELEMENTS];
    move_panel<true>((B*)from, shape, packed, pitch);
    gather((const E*)packed, 1, steps * pitch, buffer);
  }
  return {buffer, pitch, -1};
}

// Where a loop should write its results: `to` itself, or a buffer that finish_panel() moves there.
// A lengthwise loop computes some elements twice, so it must not write over an input.
template <int LANES, class A, class E>
FUNCTION Panel<A> start_panel(E* to, const PanelShape& shape, A* buffer, bool is_input) {
  if (shape.is_lengthwise) {
    if (is_same_type<A, E> && shape.stride == 1 && !is_input)
      return {(A*)to, 0, 0, shape.starts.of};
    return {buffer, shape.steps};
  }
  if (needs_no_packing<LANES, A, E>(shape)) return {(A*)to, shape.stride, -1};
  return {buffer, (shape.lines + LANES - 1) & -LANES, -1};
}

template <class A, class E>
__attribute__((noinline)) void finish_panel(const Panel<A>& panel, const PanelShape& shape, E* to) {
  if ((void*)panel.data == to) return;
  typedef decltype(bits_of_size<sizeof(E)>()) B;
  if (shape.is_lengthwise && shape.starts.are_spaced(shape.steps * shape.stride, shape.lines)) {
    scatter(panel.data, shape.lines * shape.steps, to, shape.stride);
  } else if (shape.is_lengthwise) {
    for (int j = 0; j < shape.lines; ++j)
      scatter(panel.along(j), shape.steps, to + shape.starts.of[j], shape.stride);
  } else if (shape.starts.are_spaced(1, shape.lines) && shape.lines >= PANEL_SPAN) {
    for (int s = 0; s < shape.steps; ++s)
      scatter(panel.at(s, 0), shape.lines, to + s * shape.stride, 1);
  } else if constexpr (is_same_type<A, E>) {
    move_panel<false>((B*)to, shape, (B*)panel.data, panel.pitch);
  } else {
    alignas(64) B packed[PANEL_ELEMENTS];
    scatter(panel.data, shape.steps * int(panel.pitch), (E*)packed, 1);
    move_panel<false>((B*)to, shape, packed, panel.pitch);
  }
}
