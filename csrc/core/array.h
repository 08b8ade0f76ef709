// The package's own arrays. The run-time package's `Array` adds views and conversion to this type.
//
// They live on their device's default stream. A call on another stream waits for the default
// stream, which then waits for the call, so an array needs no events of its own to be used or
// dropped safely.
#pragma once

#include <memory>

#include "core/adapters/adapter.h"
#include "core/device.h"
#include "core/python.h"
#include "core/view.h"

namespace kw {

// Memory from the device's allocator, or another library's array.
class Storage {
 public:
  Storage(Device& device, std::size_t bytes) : device_(device), block_(device.allocate(bytes)) {}
  Storage(Device& device, Adapter& lender, Ref owner);
  Storage(const Storage&) = delete;
  ~Storage();

  void* base() const { return block_.base; }
  // Another library may use the memory on streams that we cannot follow, so it must not be cached.
  void mark_exported() { exported_ = true; }
  bool has_moved() const;
  // Call this before exporting the address: a consumer could not be told that the memory has moved.
  void pin() {
    if (allocation_.address) lender_->pin(owner_.get());
  }
  void wrote() {
    if (allocation_.address) lender_->wrote(owner_.get());
  }

 private:
  Device& device_;
  Device::Block block_ = {};
  Adapter* lender_ = nullptr;
  Ref owner_;
  Allocation allocation_;  // as Adapter::allocation_of gave it at first
  bool exported_ = false;
};

struct ArrayObject {
  PyObject_HEAD View view;
  std::shared_ptr<Storage> storage;

  // The view, after checking that its owner has not reallocated the memory.
  const View& checked_view(const char* subject = "this Array ") const;
};

PyTypeObject* array_base_type();
ArrayObject& as_array(PyObject* object);

Ref make_array(const View& view, std::shared_ptr<Storage> storage);
// Gives `view`, which is dense, new memory on its device.
Ref allocate_array(View& view);
// Wraps another library's array, without a copy.
Ref adopt_array(PyObject* object);

// `stream` is the consumer's, or null if it asks for no ordering.
Ref export_array(const ArrayObject& array, const Stream* stream, bool versioned);

}  // namespace kw
