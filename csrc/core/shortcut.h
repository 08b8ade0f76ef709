#pragma once

#include "core/python.h"

namespace kw {

// From Python 3.12 on, has calls of an op's Python function go straight to its native one, which
// saves a quarter of a small call. The Python still runs to report a bad argument list, and
// wherever torch.compile may be tracing it.
void add_shortcut(PyObject* python_function, PyObject* native_function);

}  // namespace kw
