#include "core/shortcut.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "core/call.h"

namespace kw {

#if PY_VERSION_HEX >= 0x030c0000
namespace {

// Everything here lives as long as the process.
struct Shortcut {
  vectorcallfunc interpreted;
  PyObject* native;
  Py_ssize_t positional;
  std::vector<PyObject*> names, defaults;  // a null default is a required parameter
};

auto& shortcuts = *new std::unordered_map<PyObject*, Shortcut>;
PyObject *all_modules, *tracer_name;

bool bind(const Shortcut& shortcut, PyObject* const* given, Py_ssize_t count, PyObject* keywords,
          PyObject** bound) {
  const Py_ssize_t total = shortcut.names.size();
  if (count > shortcut.positional) return false;
  for (Py_ssize_t i = 0; i < total; ++i) bound[i] = i < count ? given[i] : shortcut.defaults[i];
  for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); ++k) {
    Py_ssize_t i = count;
    while (i < total && shortcut.names[i] != PyTuple_GET_ITEM(keywords, k)) ++i;
    if (i == total) return false;
    bound[i] = given[count + k];
  }
  return std::all_of(bound + count, bound + total, [](PyObject* value) { return value; });
}

PyObject* take_shortcut(PyObject* function, PyObject* const* given, size_t flags,
                        PyObject* keywords) {
  const Shortcut& shortcut = shortcuts.find(function)->second;
  PyObject* bound[kMaxArguments + 1];
  if (PyDict_Contains(all_modules, tracer_name) ||
      !bind(shortcut, given, PyVectorcall_NARGS(flags), keywords, bound))
    return shortcut.interpreted(function, given, flags, keywords);
  return PyObject_Vectorcall(shortcut.native, bound, shortcut.names.size(), nullptr);
}

}  // namespace

void add_shortcut(PyObject* python_function, PyObject* native_function) {
  if (!PyFunction_Check(python_function) || shortcuts.count(python_function)) return;
  if (!tracer_name) {
    all_modules = PyImport_GetModuleDict();
    tracer_name = Ref::own(PyUnicode_InternFromString("torch._dynamo")).release();
  }
  const Ref code = Ref::share(PyFunction_GetCode(python_function));
  PyObject* names = code.attribute("co_varnames").release();
  const Py_ssize_t positional = integer_of(code.attribute("co_argcount").get());
  const Py_ssize_t total = positional + integer_of(code.attribute("co_kwonlyargcount").get());
  PyObject* last_defaults = PyFunction_GetDefaults(python_function);
  const Py_ssize_t required = positional - (last_defaults ? PyTuple_GET_SIZE(last_defaults) : 0);

  Shortcut shortcut = {
      PyVectorcall_Function(python_function), Py_NewRef(native_function), positional, {}, {}};
  for (Py_ssize_t i = 0; i < total; ++i) {
    PyObject* name = PyTuple_GET_ITEM(names, i);
    shortcut.names.push_back(name);
    shortcut.defaults.push_back(Py_XNewRef(
        i < required     ? nullptr
        : i < positional ? PyTuple_GET_ITEM(last_defaults, i - required)
                         : PyDict_GetItem(PyFunction_GetKwDefaults(python_function), name)));
  }
  shortcuts.emplace(Py_NewRef(python_function), std::move(shortcut));
  PyFunction_SetVectorcall(reinterpret_cast<PyFunctionObject*>(python_function), take_shortcut);
}
#else
void add_shortcut(PyObject*, PyObject*) {}
#endif

}  // namespace kw
