#pragma once

#include "core/python.h"

namespace kw {

// From Python 3.12 on, replaces the vectorcall of an op's Python function, so that calls skip its
// bytecode, which is a quarter of a small call. The bytecode still runs to report a bad argument
// list, and once torch.compile has been imported.
void add_shortcut(PyObject* python_function, PyObject* native_function);

}  // namespace kw
