// Reads the arguments that are not arrays.
#pragma once

#include "core/call.h"
#include "core/python.h"

namespace kw {

// Whether the object is a real number; if so it is left in `value`.
bool read_number(PyObject* object, double& value);

// Messages read on from the parameter's name. `rank` is the number of axes that the parameter is
// about: the first array's for an axis, and the space's for PerAxis and Padding.
void read_scalar(const Parameter& parameter, PyObject* object, int rank, Argument& argument);

// "f16", "float16", or NumPy's or PyTorch's dtype.
DType read_dtype(PyObject* object);

}  // namespace kw
