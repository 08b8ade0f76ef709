// How a CPU task reads the lines round its cells. The loop over a line then has no edges.

template <class E, class A>
__attribute__((noinline)) const A* gather_line(const E* data, const StencilField& field, i64 plane,
                                               i64 row, i64 first, int count, A* buffer) {
  const auto& [planes, rows, columns] = field.axes;
  if (!is_on(plane, planes)) plane = wrapped(plane, planes);
  if (!is_on(row, rows)) row = wrapped(row, rows);
  if (!is_on(plane, planes) || !is_on(row, rows))
    return (const A*)__builtin_memset(buffer, 0, count * sizeof(A));
  const E* line = data + plane * planes.stride + row * rows.stride;
  const int begin = int(min(max(-first, 0), count)),
            end = int(max(min(columns.size - first, count), begin));
  if (end > begin)
    gather(line + (first + begin) * columns.stride, columns.stride, end - begin, buffer + begin);
  for (int j = begin ? 0 : end; j < count; j = j + 1 == begin ? end : j + 1) {
    const i64 column = columns.period ? wrapped(first + j, columns) : -1;
    buffer[j] = is_on(column, columns) ? A(read_element(line + column * columns.stride)) : 0;
  }
  return buffer;
}

// The values of `count` columns from `first` on: in the field itself where they are all there.
template <class E, class A>
__attribute__((noinline)) const A* read_line(const E* data, const StencilField& field, i64 plane,
                                             i64 row, i64 first, int count, A* buffer) {
  const auto& [planes, rows, columns] = field.axes;
  if constexpr (is_same_type<A, E>) {
    if (is_on(plane, planes) && is_on(row, rows) && first >= 0 && first + count <= columns.size &&
        columns.stride == 1)
      return data + plane * planes.stride + row * rows.stride + first;
  }
  return gather_line(data, field, plane, row, first, count, buffer);
}

FUNCTION int axis_of(AxisOrder order, int slot) { return order.bits >> 2 * slot & 3; }
FUNCTION int slot_of(AxisOrder order, int axis) {
  return (axis_of(order, 1) == axis) + 2 * (axis_of(order, 2) == axis);
}

// A field with its axes in `order`. A profile, which has only `own_axis`, is broadcast along the
// rest.
FUNCTION StencilField permuted(const StencilField& field, AxisOrder order, int own_axis) {
  StencilField found;
  for (int slot = 0; slot < 3; ++slot) {
    const int axis = axis_of(order, slot);
    found.axes[slot] =
        own_axis < 0 || own_axis == axis ? field.axes[axis] : StencilAxis{i64(1) << 62, 0, 0};
  }
  return found;
}

// One tap of `count` cells of a permuted field. Its offset is along the axes as they were.
template <class E, class A>
__attribute__((noinline)) const A* read_tap(const E* data, const StencilField& field,
                                            const i64* cell, AxisOrder order, int planes, int rows,
                                            int columns, int count, A* buffer) {
  const int offset[] = {planes, rows, columns};
  const auto at = [&](int slot) { return cell[slot] + offset[axis_of(order, slot)]; };
  return read_line(data, field, at(0), at(1), at(2), count, buffer);
}

// One entry of a profile.
template <class A, class E>
FUNCTION A read_entry(const E* data, const StencilAxis& axis, i64 index) {
  if (!is_on(index, axis)) index = wrapped(index, axis);
  return is_on(index, axis) ? A(read_element(data + index * axis.stride)) : A(0);
}

// Those of `count` columns from `first` on that are within the edges.
struct Within {
  int begin, end;
};

FUNCTION Within within_edges(i64 first, int count, const StencilAxis& axis) {
  if (axis.period) return {0, count};
  return {int(min(max(-first, 0), count)), int(min(max(axis.size - first, 0), count))};
}

// Where the results for a line go, and how many of them the field has room for.
template <class E, class A>
struct LineOut {
  E* to;
  i64 stride;
  int count;
  A* values;

  void finish() const {
    if (count > 0) finish_span(values, count, to, stride);
  }
};

template <class E, class A>
__attribute__((noinline)) LineOut<E, A> start_line(E* data, const StencilField& field, i64 plane,
                                                   i64 row, i64 first, int count, A* buffer) {
  const auto& [planes, rows, columns] = field.axes;
  if (!is_on(plane, planes) || !is_on(row, rows) || !is_on(first, columns))
    return {data, 0, 0, buffer};
  E* to = data + plane * planes.stride + row * rows.stride + first * columns.stride;
  const int fitting = int(min(columns.size - first, count));
  return {to, columns.stride, fitting,
          fitting == count ? start_span(to, columns.stride, buffer) : buffer};
}
