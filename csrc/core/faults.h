// Faults are errors that only a kernel can see, such as an index out of range. A kernel writes one
// to a 64-bit record, unless that already holds one: Fault::code in the high half, and in the low
// half a number for the message.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "core/backend.h"

namespace kw {

class Device;

// The message of a record that is not 0.
std::string describe_fault(u64 record);

// A GPU's records. They are in mapped host memory, so looking at them costs a load and no wait.
// Any thread may use this, with or without the GIL.
//
// Kernels in flight may still write to a record after its fault was raised. So records form a ring:
// later calls get the next one, and no fault is raised twice. A graph keeps the address that it was
// captured with, so graphs share one fixed record.
class FaultLog {
 public:
  explicit FaultLog(const Device& device) : device_(device) {}

  Buffer record(bool for_graph);

  // Raises a fault that has become visible. `next_op` is the op that it keeps from running, if any.
  void check(const char* next_op = nullptr) {
    const volatile u64* const records = records_.load(std::memory_order_acquire);
    if (records && (records[kGraphs] | records[current_]) >> 32) raise(next_op);
  }

 private:
  static constexpr int kGraphs = 0, kRecords = 512;

  void allocate();
  void raise(const char* next_op);

  const Device& device_;
  void* base_ = nullptr;  // never freed, since a graph may hold it
  std::atomic<volatile u64*> records_ = nullptr;
  std::atomic<int> current_ = 1;
  std::mutex mutex_;
};

}  // namespace kw
