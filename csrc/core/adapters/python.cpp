// The adapters that are written in Python (_adapters.py): CuPy's, and plain DLPack for the rest.
#include <map>

#include "core/adapters/adapter.h"
#include "core/array.h"

namespace kw {
namespace {

class PythonAdapter final : public Adapter {
 public:
  explicit PythonAdapter(Ref adapter)
      : adapter_(std::move(adapter)),
        has_streams_(adapter_.attribute("has_streams").get() == Py_True) {}

 private:
  FrameworkDispatch framework_dispatch(PyObject*, bool is_first) override {
    if (dispatch_module_.empty() || !(is_first || is_traced_)) return {};
    return {dispatch_module_.c_str(), "is being traced, so it has no memory to read"};
  }

  void view(PyObject* array, Stream stream, View& view, Ref& keep) override {
    const Ref number = has_streams_ ? Ref::share(Py_None) : stream_number(array, stream);
    PyObject* capsule = PyObject_CallMethod(adapter_.get(), "export", "OO", array, number.get());
    if (!capsule) fail_with_cause(ErrorKind::type, "cannot be shared by DLPack: ");
    keep = Ref::own(capsule);
    view_capsule(capsule, view);
    const i64 size = size_of(view.dtype);
    for (int axis = 0; has_unsigned_strides_ && axis < view.strides.size(); ++axis)
      view.strides[axis] = i64(u64(view.strides[axis]) * size) / size;
    view.writable = view.writable && writable_;
    if (has_streams_) keep = Ref();
  }

  // What `__dlpack__` takes for a stream on the array's device.
  static Ref stream_number(PyObject* array, Stream stream) {
    const Ref place = Ref::own(PyObject_CallMethod(array, "__dlpack_device__", nullptr));
    int type, index;
    if (!PyArg_ParseTuple(place.get(), "ii", &type, &index)) throw PythonError{};
    const Device& device = Device::of(type, index);
    device.check_overdue();
    const Backend& backend = device.backend;
    if (backend.is_host || backend.opaque_buffers) return Ref::share(Py_None);
    return Ref::own(stream ? PyLong_FromVoidPtr(stream)
                           : PyLong_FromLong(backend.dlpack_default_stream));
  }

  Ref allocate(PyObject* like, const View&, View& view) override {
    const Ref shape = tuple_of(view.shape), order = tuple_of(memory_order(view));
    Ref array = Ref::own(PyObject_CallMethod(adapter_.get(), "allocate", "OOOs", like, shape.get(),
                                             order.get(), info(view.dtype).name));
    if (array.get() == Py_None) return allocate_array(view);
    Ref keep;
    this->view(array.get(), nullptr, view, keep);
    return array;
  }

  Ref deliver(PyObject* like, Ref array) override {
    return Ref::own(PyObject_CallMethod(adapter_.get(), "deliver", "OO", like, array.get()));
  }

  bool has_streams() const override { return has_streams_; }

  Stream stream(Device& device) override {
    const Ref number = Ref::own(PyObject_CallMethod(adapter_.get(), "stream", "i", device.index));
    return reinterpret_cast<Stream>(integer_of(number.get()));
  }

  const Ref adapter_;
  const bool has_streams_;
  const bool has_unsigned_strides_ = adapter_.attribute("has_unsigned_strides").get() == Py_True;
  const bool writable_ = adapter_.attribute("writable").get() == Py_True;
  const bool is_traced_ = adapter_.attribute("is_traced").get() == Py_True;
  const std::string dispatch_module_ = text_of(adapter_.attribute("dispatch_module").get());
};

}  // namespace

Adapter* python_adapter(PyTypeObject* type) {
  static auto& adapters = *new std::map<PyObject*, PythonAdapter>;
  Ref found = invoke(hook("adapter_for").get(), reinterpret_cast<PyObject*>(type));
  PyObject* key = found.get();
  return key == Py_None ? nullptr : &adapters.try_emplace(key, std::move(found)).first->second;
}

Stream cupy_stream(Device& device) {
  static PyObject* const name = PyUnicode_InternFromString("cupy");
  if (!PyDict_GetItemWithError(PyImport_GetModuleDict(), name)) return nullptr;
  static PyObject* ask = nullptr;
  if (!ask) ask = hook("cupy_stream").release();
  const Ref number = Ref::own(
      PyObject_CallFunction(ask, "ii", device.backend.dlpack_device == kDLROCM, device.index));
  return reinterpret_cast<Stream>(integer_of(number.get()));
}

}  // namespace kw
