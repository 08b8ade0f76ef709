#include "core/overlap.h"

#include <cstdlib>

#include "core/device.h"

namespace kw {
namespace {

Ref layout_of(const View& view) {
  return Ref::own(
      Py_BuildValue("KOOi", static_cast<unsigned long long>(view.device->address(view.data)),
                    tuple_of(view.shape).get(), tuple_of(view.strides).get(), size_of(view.dtype)));
}

}  // namespace

bool overlaps_itself(const View& view) {
  if (view.shape.size() == 1) return view.strides[0] == 0 && view.shape[0] > 1;
  if (view.empty()) return false;
  const Dims order = memory_order(view);
  i64 spanned = 1;  // by the faster axes
  for (int i = order.size() - 1; i >= 0; --i) {
    const i64 size = view.shape[int(order[i])], stride = std::abs(view.strides[int(order[i])]);
    if (size > 1 && stride < spanned)
      return stride == 0 ||
             invoke(hook("overlaps_itself").get(), layout_of(view).get()).get() == Py_True;
    spanned += stride * (size - 1);
  }
  return false;
}

Footprint::Footprint(const View& view)
    : object_(view.device->backend.opaque_buffers ? view.data.base : nullptr) {
  const ByteRange reach = byte_range_of(view);
  begin_ = view.device->address(view.data) + reach.begin;
  end_ = begin_ + (reach.end - reach.begin);
}

bool Footprint::meets(const View& other) const {
  const Footprint theirs(other);
  return theirs.begin_ < end_ && begin_ < theirs.end_ && object_ == theirs.object_ &&
         !other.empty();
}

bool overlap(const View& a, const View& b) {
  return invoke(hook("overlap").get(), layout_of(a).get(), layout_of(b).get()).get() == Py_True;
}

bool identical(const View& a, const View& b) {
  const Device& device = *a.device;
  if (device.address(a.data) != device.address(b.data) || size_of(a.dtype) != size_of(b.dtype) ||
      a.shape != b.shape)
    return false;
  for (int axis = 0; axis < a.shape.size(); ++axis)
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  return !device.backend.opaque_buffers || a.data.base == b.data.base;
}

}  // namespace kw
