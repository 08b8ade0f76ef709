// What tracing learns of a call's arguments, as the 64-bit words that a compiled program carries to
// the handler: which are given, each array's rank, and every other's value, bit for bit.
#pragma once

#include <vector>

#include "core/call.h"

namespace kw::xla {

std::vector<i64> to_words(Call& call);

// Leaves each array's and result's shape with its rank, but not its sizes.
void from_words(Call& call, const i64* words, std::size_t count);

}  // namespace kw::xla
