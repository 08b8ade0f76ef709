FUNCTION u32 divide_narrow(u32 index, PARAMETER Extent& extent) {
  return (multiply_high(index, extent.magic) + index) >> extent.shift;
}

FUNCTION i64 divide(i64 index, PARAMETER Extent& extent) {
  return (index | extent.size) >> 31 ? index / extent.size : i64(divide_narrow(u32(index), extent));
}

template <int ARRAYS>
FUNCTION Offsets<ARRAYS> advance(Offsets<ARRAYS> at, PARAMETER Offsets<ARRAYS>& step, i64 steps) {
  UNROLL for (int k = 0; k < ARRAYS; ++k) at.of[k] += step.of[k] * steps;
  return at;
}

// Where each array has the walk's element number `index`.
template <int ARRAYS>
FUNCTION Offsets<ARRAYS> locate(PARAMETER Walk<ARRAYS>& walk, i64 index) {
  Offsets<ARRAYS> at = {};
  const int last = walk.rank - 1;
  if (walk.narrow) {
    i32 sum[ARRAYS] = {};
    u32 rest = u32(index);
    NO_UNROLL for (int axis = 0; axis < last; ++axis) {
      const u32 outer = divide_narrow(rest, walk.extents[axis]);
      const i32 position = i32(rest - outer * u32(walk.extents[axis].size));
      UNROLL for (int k = 0; k < ARRAYS; ++k) sum[k] += position * i32(walk.strides[axis].of[k]);
      rest = outer;
    }
    UNROLL for (int k = 0; k < ARRAYS; ++k) at.of[k] = sum[k] + i32(rest) * i32(walk.strides[last].of[k]);
    return at;
  }
  NO_UNROLL for (int axis = 0; axis < last; ++axis) {
    const i64 outer = index / walk.extents[axis].size;
    at = advance(at, walk.strides[axis], index - outer * walk.extents[axis].size);
    index = outer;
  }
  return advance(at, walk.strides[last], index);
}
