#pragma once

#include "core/op.h"
#include "core/python.h"

namespace kw {

// The op as a Python function. It takes every parameter and then `out`, by position: names and
// defaults belong to the generated Python function, which torch.compile can trace. With `is_direct`
// it raises instead of dispatching to a framework.
Ref function_of(const Op& op, bool is_direct);

}  // namespace kw
