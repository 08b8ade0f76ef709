// DLPack 1.3's structures, declared here so that building needs no header of its.
#pragma once

#include <cstdint>

namespace kw::dlpack {

constexpr std::uint32_t kMajor = 1, kMinor = 3;
constexpr std::uint64_t kReadOnly = 1, kCopied = 2;
constexpr std::int32_t kCpu = 1, kCuda = 2, kRocm = 10;

struct Tensor {
  void* data;
  std::int32_t device_type, device_id;
  std::int32_t ndim;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  std::int64_t* shape;
  std::int64_t* strides;  // null means C's order
  std::uint64_t byte_offset;
};

struct Managed {
  Tensor tensor;
  void* context;
  void (*deleter)(Managed*);
  static constexpr const char* kCapsule = "dltensor";
};

struct Versioned {
  std::uint32_t major, minor;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
  static constexpr const char* kCapsule = "dltensor_versioned";
};

// What a type's `__dlpack_c_exchange_api__` holds.
struct Exchange {
  std::uint32_t major, minor;
  const Exchange* previous;
  void *allocate, *export_managed, *import_managed;
  int (*view)(void* object, Tensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
  static constexpr const char* kCapsule = "dlpack_exchange_api";
};

}  // namespace kw::dlpack
