#pragma once

#include "core/op.h"
#include "core/python.h"

namespace kw {

// The op as a Python function. It takes every parameter and then `out`, by position: names and
// defaults are the business of the generated Python function, which torch.compile can trace.
// A direct one never hands a call over.
Ref function_of(const Op& op, bool is_direct);

}  // namespace kw
