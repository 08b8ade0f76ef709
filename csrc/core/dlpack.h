// The part of DLPack 1.3's dlpack.h that we use, under its own names, so that building needs no
// copy of it. A test compares the two.
#pragma once

#include <cstdint>

namespace kw {

constexpr std::uint32_t DLPACK_MAJOR_VERSION = 1, DLPACK_MINOR_VERSION = 3;
constexpr std::uint64_t DLPACK_FLAG_BITMASK_READ_ONLY = 1, DLPACK_FLAG_BITMASK_IS_COPIED = 2;

using DLDeviceType = std::int32_t;
constexpr DLDeviceType kDLCPU = 1, kDLCUDA = 2, kDLMetal = 8, kDLROCM = 10;

struct DLPackVersion {
  std::uint32_t major, minor;
};

struct DLDevice {
  DLDeviceType device_type;
  std::int32_t device_id;
};

struct DLDataType {
  std::uint8_t code, bits;
  std::uint16_t lanes;
};

struct DLTensor {
  void* data;
  DLDevice device;
  std::int32_t ndim;
  DLDataType dtype;
  std::int64_t* shape;
  std::int64_t* strides;  // null means C-contiguous
  std::uint64_t byte_offset;
};

// Each kCapsule is the name of the Python capsule that holds such a struct.
struct DLManagedTensor {
  DLTensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(DLManagedTensor*);
  static constexpr const char* kCapsule = "dltensor";
};

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
  static constexpr const char* kCapsule = "dltensor_versioned";
};

struct DLPackExchangeAPIHeader {
  DLPackVersion version;
  DLPackExchangeAPIHeader* prev_api;
};

// What a type's `__dlpack_c_exchange_api__` holds.
struct DLPackExchangeAPI {
  DLPackExchangeAPIHeader header;
  void* managed_tensor_allocator;
  void* managed_tensor_from_py_object_no_sync;
  void* managed_tensor_to_py_object_no_sync;
  int (*dltensor_from_py_object_no_sync)(void* py_object, DLTensor* out);
  int (*current_work_stream)(DLDeviceType device_type, std::int32_t device_id, void** stream);
  static constexpr const char* kCapsule = "dlpack_exchange_api";
};

}  // namespace kw
