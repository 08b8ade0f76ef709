// An array as the core sees it, whichever library holds it.
#pragma once

#include "core/backend.h"
#include "core/dims.h"
#include "core/dtype.h"

namespace kw {

class Device;

struct View {
  Buffer data;  // the element whose indices are all 0
  Device* device;
  DType dtype;
  bool writable;
  Dims shape;
  Dims strides;  // in elements

  bool empty() const {
    for (i64 size : shape)
      if (size == 0) return true;
    return false;
  }
};

// The bytes that a non-empty view spans, relative to its `data`.
struct ByteRange {
  i64 begin, end;
};

ByteRange byte_range_of(const View& view);

// Fails unless the bytes of the view's elements, and those that it spans, can be counted in an i64.
void check_size(const View& view);

// The axes from the slowest to the fastest. Where strides do not tell, that is C's order.
Dims memory_order(const View& view);

// Contiguous strides, in `order` or else in C order. Fails if the size in bytes would overflow.
Dims dense_strides(const Dims& shape, DType dtype, const Dims* order = nullptr);

}  // namespace kw
