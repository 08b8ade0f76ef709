// Wrappers for Python's C API: references, errors and the GIL.
#pragma once

#include <Python.h>

#include <string>
#include <utility>

#include "core/dims.h"
#include "core/error.h"

namespace kw {

// Thrown when Python's own error is already set.
struct PythonError {};

// While Python finalises, a daemon thread that asks for the GIL gets pthread_exit, which unwinds
// its stack. Our destructors would then run without the GIL, and unwinding out of one aborts. These
// two put such a thread to sleep for ever instead. drop_last is a Py_DECREF that may free its
// object, and does nothing once Python is exiting.
void drop_last(PyObject* object) noexcept;
void take_gil(PyThreadState* state) noexcept;
// The same for libraries that a call enters. PyTorch reacquires the GIL in a destructor, so the
// unwinding reaches std::terminate. This installs a terminate handler in which such a thread
// sleeps.
void survive_ended_threads();

// An owned reference.
class Ref {
 public:
  Ref() = default;
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (!object_) return;
    if (Py_REFCNT(object_) == 1)
      drop_last(object_);
    else
      Py_DECREF(object_);
  }

  // Takes the result of a Python function that gives a new reference, or null on an error.
  static Ref own(PyObject* object) {
    if (!object) throw PythonError{};
    return Ref(object);
  }
  static Ref share(PyObject* object) { return own(Py_XNewRef(object)); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_; }

  Ref attribute(const char* name) const { return own(PyObject_GetAttrString(object_, name)); }

 private:
  explicit Ref(PyObject* object) : object_(object) {}
  PyObject* object_ = nullptr;
};

template <class... Arguments>
Ref invoke(PyObject* function, Arguments... arguments) {
  PyObject* const list[] = {nullptr, arguments...};
  return Ref::own(PyObject_Vectorcall(function, list + 1, sizeof...(arguments), nullptr));
}

class WithoutGil {
 public:
  explicit WithoutGil(bool release = true) : state_(release ? PyEval_SaveThread() : nullptr) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    if (state_) take_gil(state_);
  }

 private:
  PyThreadState* state_;
};

// A name in the run-time package's _hooks module, for the work that is rare or is best in Python.
Ref hook(const char* name);
void set_hooks(PyObject* module);

// The module if it has been imported. The core never imports an array library but NumPy.
Ref imported(const char* name);

Ref tuple_of(const Dims& dims);
i64 integer_of(PyObject* object);
std::string text_of(PyObject* object);
std::string repr_of(PyObject* object);

// Clears Python's error, and fails with its message after `context`.
[[noreturn]] void fail_with_cause(ErrorKind kind, const std::string& context);

void set_python_error(const Error& error, const char* op = nullptr);

// Runs `body` as a function that Python calls: it gives a new reference, or null and an error.
template <class Body>
PyObject* for_python(const char* op, Body body) {
  try {
    return body().release();
  } catch (const Error& error) {
    set_python_error(error, op);
  } catch (const PythonError&) {
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  }
  return nullptr;
}

}  // namespace kw
