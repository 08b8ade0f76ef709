// Whether views share elements. The usual cases are settled here, and the rest exactly by NumPy.
#pragma once

#include "core/view.h"

namespace kw {

bool overlaps_itself(const View& view);
bool overlap(const View& a, const View& b);
bool identical(const View& a, const View& b);

}  // namespace kw
