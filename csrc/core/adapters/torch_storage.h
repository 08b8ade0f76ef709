// How much memory a tensor has, which DLPack does not say: a storage may be shrunk under its
// tensors.
#pragma once

#include <limits>

#include "core/python.h"
#include "core/view.h"
#include "os/os.h"

namespace kw {

class TorchStorage {
 public:
  // The storage's size in bytes, and where in it the tensor starts, in elements.
  struct Extent {
    i64 bytes, offset;
  };

  // Asking through Python costs a tenth of a small call, so this uses PyTorch's stable C ABI. That
  // takes an at::Tensor*, which is the address of the PyObject's word that equals `_cdata`.
  explicit TorchStorage(const Ref& extension) {
    if (!PyObject_HasAttrString(extension.get(), "__file__")) return;
    const std::string path = text_of(extension.attribute("__file__").get());
    if (void* library = os::loaded_library(path.c_str())) {
      size_ = reinterpret_cast<Getter>(os::find_symbol(library, "aoti_torch_get_storage_size"));
      offset_ = reinterpret_cast<Getter>(os::find_symbol(library, "aoti_torch_get_storage_offset"));
    }
  }

  Extent extent_of(PyObject* tensor) {
    if (word_ < 0) word_ = size_ && offset_ ? find_word(tensor) : 0;
    Extent extent;
    void** const handle = reinterpret_cast<void**>(tensor) + word_;
    if (word_ && size_(handle, &extent.bytes) == 0 && offset_(handle, &extent.offset) == 0)
      return extent;
    const auto ask = [](PyObject* object, const char* method) {
      return Ref::own(PyObject_CallMethod(object, method, nullptr));
    };
    extent = {std::numeric_limits<i64>::max(), integer_of(ask(tensor, "storage_offset").get())};
    if (PyObject_HasAttrString(tensor, "untyped_storage"))  // from PyTorch 2.0
      extent.bytes = integer_of(ask(ask(tensor, "untyped_storage").get(), "nbytes").get());
    return extent;
  }

 private:
  using Getter = i32 (*)(void* tensor, i64* answer);

  static int find_word(PyObject* tensor) {
    const void* const wanted = PyLong_AsVoidPtr(Ref::share(tensor).attribute("_cdata").get());
    const int first = sizeof(PyObject) / sizeof(void*);
    for (int word = first; word < first + 2; ++word)
      if (reinterpret_cast<void**>(tensor)[word] == wanted) return word;
    return 0;
  }

  Getter size_ = nullptr, offset_ = nullptr;
  int word_ = -1;  // 0 if there is none
};

}  // namespace kw
