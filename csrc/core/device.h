// One device of a backend, with its caching allocator. The GIL guards it: only check(),
// check_overdue(), address(), is_captured() and `faults` may be used without the GIL.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "core/backend.h"
#include "core/faults.h"
#include "core/python.h"

namespace kw {

class Device {
 public:
  // The device with this DLDevice. Its backend is imported and probed on first use.
  static Device& of(i32 dlpack_type, i32 index);
  static Device& host();

  const Backend& backend;
  const int slot;  // the backend's row in the table of backends
  const i32 index;
  const std::string backend_name;
  const std::string name;  // "cpu" or "cuda:0"
  DeviceInfo info = {};
  FaultLog faults{*this};  // of a GPU

  void check(Status status) const {
    if (status.code != Code::ok) raise(status);
  }

  // Raises a lost backend's or a postponed error. Call it before another library uses the device.
  void check_overdue() const { check(backend.overdue()); }

  // For tests of alignment and overlap. In an opaque buffer this is only the offset.
  u64 address(Buffer buffer) const {
    return (backend.opaque_buffers ? 0 : reinterpret_cast<u64>(buffer.base)) + buffer.offset;
  }

  // Memory for the default stream. Recycled blocks are cached, so reuse never waits for the device.
  struct Block {
    void* base;
    std::size_t bytes;
  };
  Block allocate(std::size_t bytes);
  void recycle(Block block);
  // For exported memory, which another library may still use on a stream of its own. It is never
  // reused. Freeing it synchronises the device, so blocks are freed in batches.
  void defer_release(Block block);
  void empty_cache();

  // Keeps another library's array alive until the stream's work so far is done.
  void retire(Ref owner, Stream stream);
  // Keeps arrays alive as long as the graph that is being captured on the stream.
  void hold_for_graph(Ref owner, Stream stream);
  // Drops the arrays that those two no longer need.
  void collect() {
    if (!retired_.empty() || unheld_.load(std::memory_order_relaxed)) collect_passed();
  }

  bool is_captured(Stream stream) const;

  void wait();

 private:
  Device(const Backend& backend, int slot, i32 index, const std::string& backend_name);
  [[noreturn]] void raise(Status status) const;
  void collect_passed();
  void release(Block block) { backend.release(index, block.base); }
  void release_deferred();
  void trim_cache(std::size_t bytes);

  struct Retired {
    void* fence;
    Ref owner;
  };
  struct Held {
    Device& device;
    Ref owner;
    Held* next;
  };
  std::multimap<std::size_t, void*> cache_;
  std::vector<Block> deferred_;
  std::size_t deferred_bytes_ = 0;
  std::atomic<Held*> unheld_ = nullptr;  // a lock-free stack, pushed by the driver's threads
  std::deque<Retired> retired_;
};

const Backend& backend_in(PyObject* capsule);

}  // namespace kw
