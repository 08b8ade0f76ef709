// Serialises a traced call's arguments as 64-bit words, which the compiled program passes to the
// handler as an attribute: which arguments are given, each array's rank, and each scalar's bits.
#pragma once

#include <vector>

#include "core/call.h"

namespace kw::xla {

std::vector<i64> to_words(Call& call);

// Leaves each array's and result's shape with its rank, but not its sizes.
void from_words(Call& call, const i64* words, std::size_t count);

}  // namespace kw::xla
