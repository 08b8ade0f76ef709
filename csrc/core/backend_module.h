// What every backend's extension module is made of.
#pragma once

#include <Python.h>

#include <new>
#include <string>

#include "core/backend.h"

namespace kw {

// An op's code for one architecture, or for several. cmake/images.cmake lists them.
struct Image {
  const char* op;  // or OP.DTYPE, for an image that has one dtype of it
  const char* architecture;
  const void* begin;
  const void* end;
};

extern const Image kImages[];  // ends with a null `op`

// A backend's functions throw this, and `guarded` turns it into the Status of the table.
struct Failure {
  Code code;
  std::string message;
};

inline Status status_of(const Failure& failure) {
  static thread_local std::string message;
  message = failure.message;
  return {failure.code, message.c_str()};
}

template <auto function, class... Arguments>
Status guarded(Arguments... arguments) {
  try {
    function(arguments...);
    return {Code::ok, ""};
  } catch (const Failure& failure) {
    return status_of(failure);
  } catch (const std::bad_alloc&) {
    return {Code::out_of_memory, "the host is out of memory"};
  }
}

// The module, whose one attribute `table` holds the backend.
inline PyObject* backend_module(const char* name, const Backend& backend) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, name, nullptr, -1, {}, {}, {}, {}, {}};
  PyObject* module = PyModule_Create(&definition);
  PyObject* table = PyCapsule_New(const_cast<Backend*>(&backend), kBackendCapsule, nullptr);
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
