#include "core/python.h"

#include <exception>

#include "os/os.h"

namespace kw {
namespace {

PyObject* hooks = nullptr;

// Python's functions throw nothing, so anything that unwinds out of one is pthread_exit.
template <class Step>
void sleep_if_ended(Step step) noexcept {
  try {
    step();
  } catch (...) {
    os::sleep_for_ever();
  }
}

unsigned long main_thread = 0;

// A terminate handler. Each C++ runtime in the process needs its own.
void sleep_if_ended_or(std::terminate_handler otherwise, bool has_exception) {
#if PY_VERSION_HEX >= 0x030d0000
  const bool is_exiting = Py_IsFinalizing();
#else
  const bool is_exiting = _Py_IsFinalizing();
#endif
  // Unwinding by pthread_exit has no current C++ exception.
  if (is_exiting && !has_exception && PyThread_get_thread_ident() != main_thread)
    os::sleep_for_ever();
  otherwise();
}

// On Linux this module links libstdc++ statically, so the shared one needs a handler too.
void handle_terminate_in_libstdcxx() {
  struct ExceptionPointer {
    void* exception;
    ~ExceptionPointer() {}  // so that it is returned as std::exception_ptr is
  };
  static ExceptionPointer (*current_exception)() = nullptr;
  static std::terminate_handler before = nullptr;
  void* library = current_exception ? nullptr : os::loaded_library("libstdc++.so.6");
  if (!library) return;
  const auto set_terminate = reinterpret_cast<decltype(&std::set_terminate)>(
      os::find_symbol(library, "_ZSt13set_terminatePFvvE"));
  current_exception = reinterpret_cast<decltype(current_exception)>(
      os::find_symbol(library, "_ZSt17current_exceptionv"));
  before = set_terminate([] { sleep_if_ended_or(before, current_exception().exception); });
}

}  // namespace

void drop_last(PyObject* object) noexcept {
  if (Py_IsInitialized()) sleep_if_ended([&] { Py_DECREF(object); });
}

void take_gil(PyThreadState* state) noexcept {
  sleep_if_ended([&] { PyEval_RestoreThread(state); });
}

void survive_ended_threads() {
  static std::terminate_handler before = nullptr;
  if (!main_thread) {
    const Ref threading = Ref::own(PyImport_ImportModule("threading"));
    const Ref ident = invoke(threading.attribute("main_thread").get()).attribute("ident");
    if (!std::exchange(main_thread, PyLong_AsUnsignedLong(ident.get())))
      before = std::set_terminate([] { sleep_if_ended_or(before, !!std::current_exception()); });
  }
  handle_terminate_in_libstdcxx();
}

void fail(ErrorKind kind, std::string message) { throw Error{kind, std::move(message)}; }

void set_hooks(PyObject* module) { hooks = Py_NewRef(module); }

Ref hook(const char* name) { return Ref::own(PyObject_GetAttrString(hooks, name)); }

Ref imported(const char* name) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
  return module && module != Py_None ? Ref::share(module) : Ref();
}

Ref tuple_of(const Dims& dims) {
  Ref tuple = Ref::own(PyTuple_New(dims.size()));
  for (int i = 0; i < dims.size(); ++i)
    PyTuple_SET_ITEM(tuple.get(), i, Ref::own(PyLong_FromLongLong(dims[i])).release());
  return tuple;
}

i64 integer_of(PyObject* object) {
  const i64 value = PyLong_AsLongLong(object);
  if (value == -1 && PyErr_Occurred()) throw PythonError{};
  return value;
}

std::string text_of(PyObject* object) {
  const Ref text = Ref::own(PyObject_Str(object));
  const char* characters = PyUnicode_AsUTF8(text.get());
  if (!characters) throw PythonError{};
  return characters;
}

std::string repr_of(PyObject* object) { return text_of(Ref::own(PyObject_Repr(object)).get()); }

void fail_with_cause(ErrorKind kind, const std::string& context) {
  if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError))
    throw PythonError{};
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  const std::string cause = text_of(Ref::own(value).get());
  fail(kind, context + cause.substr(0, cause.find('\n')));
}

// `kernelwright check` takes an exception with this attribute for a refusal, and not a failure.
static void mark_refusal() {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  PyObject_SetAttrString(value, "_refused_by_plan", Py_True);
  PyErr_Restore(type, value, traceback);
}

void set_python_error(const Error& error, const char* op) {
  PyObject* const built_in[] = {PyExc_TypeError,    PyExc_ValueError, PyExc_MemoryError,
                                PyExc_RuntimeError, PyExc_ValueError, PyExc_ValueError};
  PyObject* type =
      error.kind == ErrorKind::unavailable   ? PyObject_GetAttrString(hooks, "BackendUnavailable")
      : error.kind == ErrorKind::not_covered ? PyObject_GetAttrString(hooks, "NotCovered")
                                             : Py_NewRef(built_in[int(error.kind)]);
  if (!type) return;
  if (error.kind == ErrorKind::fault) op = nullptr;
  PyErr_Format(type, "%s%s%s", op ? op : "", op ? ": " : "", error.message.c_str());
  Py_DECREF(type);
  if (error.kind == ErrorKind::refusal) mark_refusal();
}

}  // namespace kw
