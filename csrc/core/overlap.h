// Whether views share elements. The usual cases are settled here, and the rest exactly by NumPy.
#pragma once

#include "core/view.h"

namespace kw {

// The range of bytes that a non-empty view spans.
class Footprint {
 public:
  explicit Footprint(const View& view);
  bool meets(const View& other) const;

 private:
  void* object_;  // that holds the memory, where buffers are opaque
  u64 begin_, end_;
};

bool overlaps_itself(const View& view);
// For views whose footprints meet.
bool overlap(const View& a, const View& b);
bool identical(const View& a, const View& b);

}  // namespace kw
