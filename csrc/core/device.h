// One device of a backend. Its functions are called with Python's lock held, which guards it.
// Only check(), check_overdue(), address(), is_captured() and `faults` may be used without.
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
  // The device that DLPack numbers so. Its backend is imported and probed if this is the first use.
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

  // Raises if the backend is lost, before another library is asked to use it.
  void check_overdue() const { check(backend.overdue()); }

  // An address that shows a buffer's alignment, and its overlap with others of the same memory.
  u64 address(Buffer buffer) const {
    return (backend.opaque_buffers ? 0 : reinterpret_cast<u64>(buffer.base)) + buffer.offset;
  }

  // Memory for use on the home stream. It is kept when given back, so that neither step waits.
  struct Block {
    void* base;
    std::size_t bytes;
  };
  Block allocate(std::size_t bytes);
  void recycle(Block block);
  // For memory that another library may still use on a stream of its own. It is never used again,
  // and since freeing it waits for the device, that is done for many blocks at once.
  void set_aside(Block block);
  void empty_cache();

  // Keeps another library's array alive until the stream's work so far is done.
  void retire(Ref owner, Stream stream);
  // Keeps arrays alive while the graph lives into which the stream is being captured.
  void hold_for_graph(Ref owner, Stream stream);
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
  void release_aside();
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
  std::vector<Block> aside_;
  std::size_t aside_bytes_ = 0;
  std::atomic<Held*> unheld_ = nullptr;  // a stack, to which the driver's threads add
  std::deque<Retired> retired_;
};

const Backend& backend_in(PyObject* capsule);

}  // namespace kw
