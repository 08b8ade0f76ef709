// What a backend's extension module gives the core: one table of functions, in a capsule.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kw {

using i32 = std::int32_t;
using i64 = std::int64_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

// A cudaStream_t or its like. Null is the default stream, on which the package's own arrays live.
using Stream = void*;

// `base` is an address or, with Backend::opaque_buffers, a handle such as an MTLBuffer.
struct Buffer {
  void* base;
  i64 offset;  // in bytes
};

// From `no_driver` to `failed`, these are the values of `Backend.reason` in Python.
enum class Code : i32 {
  ok,
  out_of_memory,
  no_driver,
  driver_too_old,
  no_device,
  arch_not_built,
  failed,
  no_kernel,
  lost  // to a sticky error or a fork: every later call gives this, without calling the driver
};

struct Status {
  Code code;
  const char* message;  // valid until this thread's next call of the backend
};

struct DeviceInfo {
  char name[128];
  char architecture[32];
  i32 processors;         // SMs, compute units or CPU threads
  i32 warp;               // lanes
  i32 max_blocks;         // along a grid's first axis, at any block size
  i32 shared_bytes;       // per block; some backends report only what all their GPUs have
  bool checks_bounds;     // of each allocation, so none is rounded up or cached
  bool copies_async;      // it has cp.async: a kernel's HAS_ASYNC_COPY
  bool narrow_tiles;      // its mma has N = 8, at half the cost of N = 16
  i32 most_shared_bytes;  // per block, on this very device
};

struct Dim3 {
  i32 x = 1, y = 1, z = 1;
};

// A kernel's argument: a buffer if `bytes` is null, and otherwise a value.
struct KernelArgument {
  Buffer buffer;
  const void* bytes;
  std::size_t size;
};

constexpr int kMaxKernelArguments = 31;  // the lowest limit of any backend

struct Launch {
  void* kernel;
  Dim3 grid, block;
  u32 shared_bytes;  // dynamic shared memory
  const KernelArgument* arguments;
  int argument_count;
  bool may_overlap = false;  // see Call::overlap_next_launch
};

// Any thread may call any function. None changes the caller's current device.
struct Backend {
  bool is_host;         // launches are synchronous, on memory that the host can read
  bool opaque_buffers;  // and no streams: calls on other libraries' arrays wait for the device
  i32 dlpack_device;
  i32 dlpack_default_stream;  // the `stream` of __dlpack__ that means the default stream

  // Opens the driver and counts the devices. It fails unless one of them can run the images. Called
  // again, it also detects a sticky error that another library caused.
  Status (*probe)(i32* device_count);
  // Fails for a device that cannot run the images.
  Status (*describe)(i32 device, DeviceInfo* info);
  // Loads the op's image if this is its first kernel.
  Status (*load)(i32 device, const char* op, const char* symbol, void** kernel);
  Status (*launch)(i32 device, Stream stream, const Launch* launch);

  Status (*allocate)(i32 device, std::size_t bytes, void** base);
  // Work that has been launched on the memory still finishes.
  Status (*release)(i32 device, void* base);
  // The buffer's address for the host, or null if it has to be copied there.
  void* (*host_address)(Buffer buffer);
  // These run after the default stream's work, and are done with the host's memory on return.
  Status (*upload)(i32 device, Buffer to, const void* from, std::size_t bytes);
  Status (*download)(i32 device, void* to, Buffer from, std::size_t bytes);

  // Waits for all of the device's work.
  Status (*wait)(i32 device);
  // Makes later work on `then` wait for the work that `first` has now, as an event does. It does
  // nothing if either stream is being captured, since a graph cannot depend on work outside it.
  Status (*order)(i32 device, Stream first, Stream then);
  // Records a fence, such as an event, after the stream's work so far. It is null if there is
  // nothing to wait for.
  Status (*fence)(i32 device, Stream stream, void** fence);
  // Says whether a fence has been passed, and if so frees it.
  Status (*poll)(i32 device, void* fence, bool* passed);

  // Whether a stream is being captured into a graph. Null where there are no streams.
  Status (*is_captured)(i32 device, Stream stream, bool* answer) = nullptr;
  // Calls `ended(context)`, on any thread, once the graph being captured on `stream` and its
  // instances are destroyed, or if this fails. A driver without user objects never calls it. Null
  // where there are no streams.
  Status (*watch_graph)(i32 device, Stream stream, void (*ended)(void*), void* context) = nullptr;

  // Pinned, mapped host memory, which kernels write at the same address. It is never freed. Null
  // where the host can read what `allocate` gives.
  Status (*allocate_mapped)(i32 device, std::size_t bytes, void** base) = nullptr;

  // Functions that only this backend has, for plans that know its type. The core never reads it.
  const void* extension = nullptr;

  // For a device that pages instead of failing: how far an allocation would exceed its working set,
  // counting other libraries' memory. Null for any other device.
  std::size_t (*overcommitment)(i32 device, std::size_t bytes) = nullptr;

  // Fails for another library's memory that this driver cannot use. Null if there can be none.
  Status (*check_memory)(Buffer buffer) = nullptr;

  // Reports errors that no call could return: a lost backend or, once, a failed clean-up. It does
  // not call the driver. backend_module() fills this in.
  Status (*overdue)() = nullptr;
};

constexpr const char* kBackendCapsule = "kernelwright.backend";

}  // namespace kw
