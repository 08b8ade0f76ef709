// What every backend's extension module is made of.
#pragma once

#include <Python.h>

#include "core/backend.h"
#include "core/checksum.h"
#include "core/dlpack.h"
#include "core/failures.h"
#include "core/images.h"

namespace kw {

// The module, whose one attribute `table` holds the backend.
inline PyObject* backend_module(const char* name, const Backend& backend) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, name, nullptr, -1, {}, {}, {}, {}, {}};
  static Backend whole = backend;
  whole.overdue = overdue;
  PyObject* module = PyModule_Create(&definition);
  PyObject* table = PyCapsule_New(&whole, kBackendCapsule, nullptr);
  if (!module || !table || PyModule_AddObjectRef(module, "table", table) < 0) Py_CLEAR(module);
  Py_XDECREF(table);
  return module;
}

// For drivers that take an array of pointers, one to each argument's value.
class ArgumentPointers {
 public:
  explicit ArgumentPointers(const Launch& launch) {
    for (int i = 0; i < launch.argument_count; ++i) {
      const KernelArgument& argument = launch.arguments[i];
      addresses_[i] =
          reinterpret_cast<std::uintptr_t>(argument.buffer.base) + argument.buffer.offset;
      pointers_[i] = argument.bytes ? const_cast<void*>(argument.bytes) : &addresses_[i];
    }
  }
  ArgumentPointers(const ArgumentPointers&) = delete;

  void** get() { return pointers_; }

 private:
  std::uintptr_t addresses_[kMaxKernelArguments];
  void* pointers_[kMaxKernelArguments];
};

}  // namespace kw
