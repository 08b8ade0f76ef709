// Checks a call while JAX traces it, when its arrays have no memory, with an eager call's errors.
#pragma once

#include "core/device.h"
#include "core/op.h"

namespace kw::xla {

// `specs` has, for each of `arguments`, None or the (shape, dtype's name) that stands for it.
// `device` is null unless it is known. Gives the call's words, as bytes, and its results' specs.
// `result_ranks` is None, unless the sizes only stand in for symbolic ones: then no shape is worked
// out from them, and the results' sizes mean nothing.
Ref trace(const Op& op, PyObject* arguments, PyObject* specs, PyObject* result_ranks,
          const Device* device);

}  // namespace kw::xla
