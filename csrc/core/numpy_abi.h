// The part of NumPy's binary interface that we use. It is the same in NumPy 1 and 2.
#pragma once

#include <Python.h>

namespace kw::numpy {

struct Descriptor {
  PyObject_HEAD PyTypeObject* scalar_type;
  char kind, code, byte_order, unused;
  int number;
};

struct Array {
  PyObject_HEAD char* data;
  int rank;
  Py_ssize_t* shape;
  Py_ssize_t* strides;  // in bytes
  PyObject* base;
  Descriptor* descriptor;
  int flags;
};

constexpr int kWriteable = 0x400;
constexpr int kInt = 5, kLong = 7, kLongLong = 9, kFloat = 11, kDouble = 12, kHalf = 23;

// Entries of the table `_ARRAY_API`.
constexpr int kArrayType = 2, kNewFromDescr = 94;
using NewFromDescr = PyObject* (*)(PyTypeObject*, PyObject* descriptor, int rank,
                                   const Py_ssize_t* shape, const Py_ssize_t* strides, void* data,
                                   int flags, PyObject*);

}  // namespace kw::numpy
