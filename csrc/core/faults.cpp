#include "core/faults.h"

#include <algorithm>
#include <limits>

#include "core/device.h"
#include "core/op.h"

namespace kw {

std::string describe_fault(u64 record) {
  const i32 number = i32(u32(record));
  const char* const clamped = number == std::numeric_limits<i32>::max()   ? " or more"
                              : number == std::numeric_limits<i32>::min() ? " or less"
                                                                          : "";
  for (const Op* op : kOps) {
    for (const Fault& fault : op->faults) {
      if (fault.code != record >> 32) continue;
      return fault.message + (fault.rest ? std::to_string(number) + clamped + fault.rest : "");
    }
  }
  return "a kernel wrote outside its arrays";
}

Buffer FaultLog::record(bool for_graph) {
  if (!records_) allocate();
  return {base_, (for_graph ? kGraphs : current_.load()) * i64(sizeof(u64))};
}

void FaultLog::allocate() {
  const std::lock_guard lock(mutex_);
  if (records_) return;
  const Backend& backend = device_.backend;
  const auto get = backend.allocate_mapped ? backend.allocate_mapped : backend.allocate;
  device_.check(get(device_.index, kRecords * sizeof(u64), &base_));
  void* const address = backend.allocate_mapped ? base_ : backend.host_address({base_, 0});
  std::fill_n(static_cast<u64*>(address), kRecords, 0);
  records_ = static_cast<u64*>(address);
}

void FaultLog::raise(const char* next_op) {
  const std::lock_guard lock(mutex_);
  volatile u64* const records = records_;
  const u64 of_graphs = records[kGraphs], found = of_graphs ? of_graphs : records[current_];
  if (!found) return;  // another thread has raised it
  if (of_graphs) records[kGraphs] = 0;
  const int next = current_ % (kRecords - 1) + 1;
  records[next] = 0;
  current_ = next;
  std::string message = describe_fault(found);
  if (next_op)
    message += "; that was an earlier call on " + device_.name + ", and this call of " + next_op +
               " has not run";
  fail(ErrorKind::fault, std::move(message));
}

}  // namespace kw
