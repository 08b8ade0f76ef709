// What the core needs of an array library: to view its arrays, allocate one, and find its stream.
#pragma once

#include "core/device.h"
#include "core/dlpack.h"
#include "core/python.h"
#include "core/view.h"

namespace kw {

// Framework dispatch: a call goes through PyTorch or JAX when an array is more than its memory, as
// a tracer or a tensor that needs a gradient is.
struct FrameworkDispatch {
  // The module of the run-time package whose `dispatch(name, arguments, out)` makes the call.
  const char* module = nullptr;
  const char* refusal = nullptr;  // the error where dispatch is impossible, as in asarray()
};

struct Whereabouts {
  i64 address = 0, bytes = 0;
};

class Adapter {
 public:
  virtual ~Adapter() = default;

  // Call this before view(). For a call's first array it also checks whether the framework is
  // recording calls, as torch.jit.trace does, since it would otherwise miss this one.
  virtual FrameworkDispatch framework_dispatch(PyObject* /*array*/, bool /*is_first*/) {
    return {};
  }
  void refuse_framework_dispatch(PyObject* array) {
    if (const FrameworkDispatch found = framework_dispatch(array, false); found.module)
      fail(ErrorKind::type, found.refusal);
  }

  // Refuses an array that is not plain memory, with a message that reads on from its name.
  // `stream` is where it will be used. The view may depend on `keep`.
  virtual void view(PyObject* array, Stream stream, View& view, Ref& keep) = 0;

  // What must stay alive for the memory that an array has now to stay valid.
  virtual Ref owner(PyObject* array) { return Ref::share(array); }
  // Where an owner's memory is now, if the library may move it in spite of that.
  virtual Whereabouts place_of(PyObject* /*owner*/) { return {}; }
  // Forbids that.
  virtual void pin(PyObject* /*owner*/) {}

  // A new array of the dtype, shape and dense strides in `view`, whose data it fills in.
  virtual Ref allocate(PyObject* like, const View& like_view, View& view) = 0;
  // What the caller gets for an array from allocate(), once its work has been launched.
  virtual Ref deliver(PyObject* /*like*/, Ref array) { return array; }

  // A library without streams orders its work before the stream that view() is given, and its
  // arrays are kept alive until ours is done.
  virtual bool has_streams() const { return true; }
  virtual Stream stream(Device&) { return nullptr; }
  // Whether its allocator keeps for a graph the memory that it hands out during the capture.
  virtual bool knows_graphs() const { return false; }

  // Waits for the library's work on an array, on a backend that has no streams.
  virtual void settle(PyObject*) {}
  virtual void wrote(PyObject*) {}
};

constexpr int kMostTypes = 64;  // that are remembered, and so kept alive
inline std::pair<PyTypeObject*, Adapter*> known_types[kMostTypes];
inline int known_type_count = 0;
Adapter* find_adapter(PyTypeObject* type);

// Null for an object that is not an array.
inline Adapter* adapter_for(PyObject* object) {
  for (int i = 0; i < known_type_count; ++i)
    if (known_types[i].first == Py_TYPE(object)) return known_types[i].second;
  return find_adapter(Py_TYPE(object));
}

Adapter* numpy_adapter(PyTypeObject* type);
Adapter* torch_adapter(PyTypeObject* type);
Adapter* python_adapter(PyTypeObject* type);
Adapter& own_adapter();

// These libraries' current streams, which are null if they are not in use on the device.
Stream torch_stream(Device& device);
Stream cupy_stream(Device& device);

void view_dlpack(const DLTensor& tensor, View& view);
void view_capsule(PyObject* capsule, View& view);
[[noreturn]] void refuse_dtype(const std::string& name);

}  // namespace kw
