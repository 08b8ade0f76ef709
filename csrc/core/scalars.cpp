#include "core/scalars.h"

#include <cmath>

namespace kw {
namespace {

[[noreturn]] void wrong_kind(const char* wanted, PyObject* object) {
  fail(ErrorKind::type, std::string("must be ") + wanted + ", not " + Py_TYPE(object)->tp_name);
}

// A tuple, a list, a range or an array with axes. A 0-d array has no length, so is not a list.
bool is_list(PyObject* object) {
  if (PyTuple_Check(object) || PyList_Check(object)) return true;
  if (!PySequence_Check(object) || PyUnicode_Check(object) || PyBytes_Check(object)) return false;
  if (PySequence_Size(object) >= 0) return true;
  if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw PythonError{};
  PyErr_Clear();
  return false;
}

// Whether the object is a real number; if so it is left in `value`.
bool read_number(PyObject* object, double& value) {
  if (!PyFloat_Check(object) && !PyLong_Check(object) &&
      invoke(hook("is_number").get(), object).get() != Py_True)
    return false;
  value = PyFloat_AsDouble(object);
  if (value == -1 && PyErr_Occurred())
    fail_with_cause(ErrorKind::value, "is not a usable number: ");
  return true;
}

i64 read_integer(PyObject* object, const char* wanted) {
  if (PyBool_Check(object) || !PyIndex_Check(object)) wrong_kind(wanted, object);
  const i64 value = PyLong_AsLongLong(object);
  if (value == -1 && PyErr_Occurred()) {
    const bool overflows = PyErr_ExceptionMatches(PyExc_OverflowError);
    fail_with_cause(overflows ? ErrorKind::value : ErrorKind::type, "must be a 64-bit integer: ");
  }
  return value;
}

// A number as an element of an integer dtype or of bool, which must hold it exactly.
i64 exact_integer(PyObject* object, double real, DType dtype) {
  const DTypeInfo& type = info(dtype);
  const bool is_signed = type.family == Family::integer;
  const i64 most =
      type.family == Family::flag ? 1 : i64(~u64{0} >> (64 - 8 * type.size + is_signed));
  const i64 least = is_signed ? -most - 1 : 0;
  if (real != std::trunc(real))
    fail(ErrorKind::value,
         "must be a whole number for dtype " + (type.name + (", not " + text_of(object))));
  int overflows = std::isinf(real);
  const i64 value =
      overflows ? 0
                : PyLong_AsLongLongAndOverflow(Ref::own(PyNumber_Long(object)).get(), &overflows);
  if (overflows || value < least || value > most)
    fail(ErrorKind::value, "must be from " + std::to_string(least) + " to " + std::to_string(most) +
                               " for dtype " + type.name + ", not " + text_of(object));
  return value;
}

i64 read_variant(const Parameter& parameter, PyObject* object) {
  const i64 value = read_integer(object, "an int");
  for (i64 variant : parameter.variants)
    if (variant == value) return value;
  std::string wanted;
  for (i64 variant : parameter.variants)
    wanted += (wanted.empty() ? "" : ", ") + std::to_string(variant);
  fail(ErrorKind::value, "must be one of " + wanted + ", not " + std::to_string(value));
}

// As in NumPy, an array with no axes accepts 0 and -1.
int read_axis(PyObject* object, int rank, const char* wanted) {
  const i64 axis = read_integer(object, wanted), limit = rank ? rank : 1;
  if (axis < -limit || axis >= limit)
    fail(ErrorKind::value, std::to_string(axis) + " is out of range for an array with " +
                               std::to_string(rank) + " axes");
  return int(axis < 0 ? axis + limit : axis);
}

AxisSet read_axes(PyObject* object, int rank) {
  constexpr const char* wanted = "None, an int or a tuple of ints";
  if (object == Py_None) return {~0u};
  if (!is_list(object)) return sizes::one_axis(read_axis(object, rank, wanted));
  const Ref entries = Ref::own(PySequence_Tuple(object));
  AxisSet axes = {0};
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(entries.get()); ++i) {
    const int axis = read_axis(PyTuple_GET_ITEM(entries.get(), i), rank, wanted);
    if (axes.has(axis)) fail(ErrorKind::value, repr_of(object) + " names an axis twice");
    axes.bits |= 1u << axis;
  }
  return axes;
}

i64 read_choice(const Parameter& parameter, PyObject* object) {
  for (int i = 0; i < parameter.choices.count; ++i) {
    const char* choice = parameter.choices[i];
    if (choice ? PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, choice) == 0
               : object == Py_None)
      return i;
  }
  std::string wanted;
  for (const char* choice : parameter.choices)
    wanted += (wanted.empty() ? "" : ", ") + (choice ? "'" + std::string(choice) + "'" : "None");
  fail(PyUnicode_Check(object) ? ErrorKind::value : ErrorKind::type,
       "must be one of " + wanted + ", not " + repr_of(object));
}

bool read_flag(PyObject* object) {
  if (PyBool_Check(object)) return object == Py_True;
  if (invoke(hook("is_flag").get(), object).get() != Py_True) wrong_kind("True or False", object);
  return PyObject_IsTrue(object);
}

void read_per_axis(PyObject* object, int rank, bool allows_pairs, Argument& argument) {
  constexpr const char* wanted = "an int, or one entry for each space axis";
  if (rank > kMaxSpaceAxes)
    fail(ErrorKind::value, "is for at most " + std::to_string(kMaxSpaceAxes) + " space axes, not " +
                               std::to_string(rank));
  if (!is_list(object)) {
    argument.entries = argument.after = Dims(rank, read_integer(object, wanted));
    return;
  }
  const Ref entries = Ref::own(PySequence_Tuple(object));
  if (PyTuple_GET_SIZE(entries.get()) != rank)
    fail(ErrorKind::value, repr_of(object) + " must have one entry for each of " +
                               std::to_string(rank) + " space axes");
  for (int axis = 0; axis < rank; ++axis) {
    PyObject* entry = PyTuple_GET_ITEM(entries.get(), axis);
    const bool is_pair = allows_pairs && is_list(entry);
    const Ref pair = Ref::own(is_pair ? PySequence_Tuple(entry) : PyTuple_Pack(2, entry, entry));
    if (PyTuple_GET_SIZE(pair.get()) != 2)
      fail(ErrorKind::value, "has " + repr_of(entry) + " where a (before, after) pair is wanted");
    argument.entries.push_back(read_integer(PyTuple_GET_ITEM(pair.get(), 0), wanted));
    argument.after.push_back(read_integer(PyTuple_GET_ITEM(pair.get(), 1), wanted));
  }
}

void read_triple(PyObject* object, Argument& argument) {
  if (!PySequence_Check(object) || PyUnicode_Check(object)) wrong_kind("three numbers", object);
  const Ref entries = Ref::own(PySequence_Tuple(object));
  if (PyTuple_GET_SIZE(entries.get()) != 3)
    fail(ErrorKind::value, "must be three numbers, not " + repr_of(object));
  for (int i = 0; i < 3; ++i)
    if (!read_number(PyTuple_GET_ITEM(entries.get(), i), argument.triple[i]))
      fail(ErrorKind::type, "must be three numbers, not " + repr_of(object));
}

// The first array's rank, once it has been broadcast.
int loop_rank(const Call& call) {
  int first = 0, rank = 0;
  while (call.op.parameters[first].kind != Kind::array || !call.arguments[first].given) ++first;
  for (const Term& term : call.op.parameters[first].terms)
    rank += term.form == Term::number ? 1 : call.symbols[term.value].size();
  return rank;
}

}  // namespace

void read_in_place_of_array(const Parameter& parameter, PyObject* object, Argument& argument) {
  argument.given = false;
  if (!parameter.or_number || !read_number(object, argument.real))
    wrong_kind(parameter.or_number ? "an array or a real number" : "an array", object);
}

DType read_dtype(PyObject* object) {
  const Ref name =
      PyUnicode_Check(object) ? Ref::share(object) : invoke(hook("dtype_name").get(), object);
  for (int dtype = 0; dtype < kDTypeCount; ++dtype) {
    if (PyUnicode_CompareWithASCIIString(name.get(), kDTypes[dtype].name) == 0 ||
        PyUnicode_CompareWithASCIIString(name.get(), kDTypes[dtype].suffix) == 0)
      return DType(dtype);
  }
  fail(ErrorKind::type, "must be one of " + dtype_names() + ", not " + repr_of(object));
}

void read_chosen_dtype(Call& call, int index, PyObject* object) {
  call.chosen = read_dtype(object);
  call.has_chosen = true;
  call.arguments[index].integer = i64(call.chosen);
}

void read_scalar(Call& call, int index, PyObject* object) {
  const Parameter& parameter = call.op.parameters[index];
  Argument& argument = call.arguments[index];
  const bool is_number = parameter.kind == Kind::number
                             ? argument.given
                             : parameter.or_number && !argument.given && object != Py_None;
  if (is_number) {
    if (parameter.kind == Kind::number && !read_number(object, argument.real))
      wrong_kind("a real number", object);
    const DType dtype = call.dtype_of(call.typing_of(parameter).second);
    if (!is_float(dtype)) argument.integer = exact_integer(object, argument.real, dtype);
  }
  if (!argument.given) return;
  switch (parameter.kind) {
    case Kind::real:
      if (!read_number(object, argument.real)) wrong_kind("a real number", object);
      break;
    case Kind::integer:
      argument.integer = read_integer(object, "an int");
      break;
    case Kind::flag:
      argument.integer = read_flag(object);
      break;
    case Kind::choice:
      argument.integer = read_choice(parameter, object);
      break;
    case Kind::variant:
      argument.integer = read_variant(parameter, object);
      break;
    case Kind::axis:
      argument.integer = read_axis(object, loop_rank(call), "an int");
      argument.axes = sizes::one_axis(argument.integer);
      break;
    case Kind::axes:
      argument.axes = read_axes(object, loop_rank(call));
      break;
    case Kind::per_axis:
    case Kind::padding:
      read_per_axis(object, call.symbols[call.op.space].size(), parameter.kind == Kind::padding,
                    argument);
      break;
    case Kind::triple:
      read_triple(object, argument);
      break;
    case Kind::array:
    case Kind::number:
    case Kind::dtype:
      break;
  }
}

}  // namespace kw
