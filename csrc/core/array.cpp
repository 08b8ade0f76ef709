#include "core/array.h"

#include "core/adapters/adapter.h"
#include "core/dlpack.h"
#include "core/sizes.h"

namespace kw {
namespace {

void destroy_array(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  reinterpret_cast<ArrayObject*>(object)->storage.~shared_ptr();
  type->tp_free(object);
  Py_DECREF(type);
}

PyObject* refuse_construction(PyTypeObject*, PyObject*, PyObject*) {
  return PyErr_Format(PyExc_TypeError, "make an Array with asarray() or empty()");
}

template <class Managed>
struct Export {
  Managed managed;
  Dims shape, strides;
  std::shared_ptr<Storage> storage;

  // A consumer may call this from any thread, and after Python has gone.
  static void drop(Managed* managed) {
    if (!Py_IsInitialized()) return;
    const PyGILState_STATE state = PyGILState_Ensure();
    delete static_cast<Export*>(managed->manager_ctx);
    PyGILState_Release(state);
  }

  static void drop_unless_taken(PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, Managed::kCapsule))
      drop(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kCapsule)));
  }

  static Ref capsule(const ArrayObject& array, Managed header) {
    const View& view = array.view;
    const Device& device = *view.device;
    std::unique_ptr<Export> self(new Export{header, view.shape, view.strides, array.storage});
    const bool opaque = device.backend.opaque_buffers;
    self->managed.manager_ctx = self.get();
    self->managed.deleter = drop;
    self->managed.dl_tensor = {
        opaque ? view.data.base : reinterpret_cast<void*>(device.address(view.data)),
        {device.backend.dlpack_device, device.index},
        view.shape.size(),
        {info(view.dtype).dlpack_code, std::uint8_t(8 * size_of(view.dtype)), 1},
        &self->shape[0],
        &self->strides[0],
        opaque ? u64(view.data.offset) : 0};
    Ref made = Ref::own(PyCapsule_New(&self->managed, Managed::kCapsule, drop_unless_taken));
    self.release();
    return made;
  }
};

}  // namespace

Storage::Storage(Device& device, Adapter& lender, Ref owner)
    : device_(device),
      lender_(&lender),
      owner_(std::move(owner)),
      allocation_(lender.allocation_of(owner_.get())) {}

bool Storage::has_moved() const {
  if (!allocation_.address) return false;
  const Allocation now = lender_->allocation_of(owner_.get());
  return now.address != allocation_.address || now.bytes < allocation_.bytes;
}

const View& ArrayObject::checked_view(const char* subject) const {
  if (storage->has_moved())
    fail(ErrorKind::value, subject + std::string("has lost its memory: the tensor that it shares "
                                                 "has been resized or moved since asarray()"));
  return view;
}

Storage::~Storage() {
  if (owner_)
    device_.retire(std::move(owner_), nullptr);
  else if (exported_)
    device_.defer_release(block_);
  else
    device_.recycle(block_);
}

PyTypeObject* array_base_type() {
  static PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(destroy_array)},
                                {Py_tp_new, reinterpret_cast<void*>(refuse_construction)},
                                {}};
  static PyType_Spec spec = {"_core.ArrayBase", sizeof(ArrayObject), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  static PyObject* type = Ref::own(PyType_FromSpec(&spec)).release();
  return reinterpret_cast<PyTypeObject*>(type);
}

ArrayObject& as_array(PyObject* object) {
  if (!PyObject_TypeCheck(object, array_base_type())) fail(ErrorKind::type, "an Array is wanted");
  return *reinterpret_cast<ArrayObject*>(object);
}

Ref make_array(const View& view, std::shared_ptr<Storage> storage) {
  static auto* type = reinterpret_cast<PyTypeObject*>(hook("Array").release());
  Ref object = Ref::own(type->tp_alloc(type, 0));
  auto* array = reinterpret_cast<ArrayObject*>(object.get());
  new (&array->view) View(view);
  new (&array->storage) std::shared_ptr<Storage>(std::move(storage));
  return object;
}

Ref allocate_array(View& view) {
  auto storage =
      std::make_shared<Storage>(*view.device, sizes::product(view.shape) * size_of(view.dtype));
  view.data = {storage->base(), 0};
  view.writable = true;
  return make_array(view, std::move(storage));
}

Ref adopt_array(PyObject* object) {
  View view;
  Ref keep;
  Adapter* adapter = adapter_for(object);
  if (!adapter)
    fail(ErrorKind::type, std::string("must be an array, not ") + Py_TYPE(object)->tp_name);
  adapter->refuse_framework_dispatch(object);
  adapter->view(object, nullptr, view, keep);
  check_size(view);
  Device& device = *view.device;
  device.check_overdue();
  if (device.backend.opaque_buffers) {
    adapter->synchronize(object);
  } else if (!device.backend.is_host && adapter->has_streams()) {
    if (Stream theirs = adapter->stream(device))
      device.check(device.backend.order(device.index, theirs, nullptr));
  }
  if (!keep) keep = adapter->owner(object);
  return make_array(view, std::make_shared<Storage>(device, *adapter, std::move(keep)));
}

Ref export_array(const ArrayObject& array, const Stream* stream, bool versioned) {
  Device& device = *array.checked_view().device;
  device.check_overdue();
  array.storage->pin();
  if (device.backend.opaque_buffers) {
    array.storage->mark_exported();
    device.wait();
  } else if (!device.backend.is_host) {
    array.storage->mark_exported();
    if (stream && *stream) device.check(device.backend.order(device.index, nullptr, *stream));
  }
  if (!versioned) return Export<DLManagedTensor>::capsule(array, {});
  const u64 flags = array.view.writable ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY;
  return Export<DLManagedTensorVersioned>::capsule(
      array, {{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, {}, {}, flags, {}});
}

}  // namespace kw
