// The device behind a fake driver that has CUDA's shape: memory, modules, streams and events.
//
// Work runs on the simulator, and as late as the driver's rules allow: only when something waits
// for it. So a missing wait, or a missing order between two streams, gives a wrong result every
// time. Callers hold the ledger's mutex.
#pragma once

#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "ledger.h"
#include "sim/simulator.h"

namespace fake {

// The objects of one kind that have been made and not yet destroyed. A handle is an address.
template <class Object>
class Handles {
 public:
  explicit Handles(const char* kind) : kind_(kind) {}

  Object* add(Object object) {
    auto owned = std::make_unique<Object>(std::move(object));
    count_live(kind_, 1);
    return objects_.emplace(owned.get(), std::move(owned)).first->second.get();
  }

  // The object, which has to belong to `device` unless that is -1.
  Object& at(const void* handle, int device = -1) {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) misuse("%p is no live %s", handle, kind_);
    if (device >= 0 && found->second->device != device)
      misuse("device %d's %s is used on device %d", found->second->device, kind_, device);
    return *found->second;
  }

  void remove(const void* handle) {
    objects_.erase(&at(handle));
    count_live(kind_, -1);
  }

  const auto& all() const { return objects_; }

 private:
  const char* kind_;
  std::map<const void*, std::unique_ptr<Object>> objects_;
};

// No stream waits for another by itself: all are "non-blocking".
struct Stream {
  int device;
  bool is_captured = false;
  std::deque<std::function<void()>> work = {};
  long done = 0;

  long queued() const { return done + work.size(); }
  void run_until(long count) {
    while (done < count) {
      work.front()();
      work.pop_front();
      ++done;
    }
  }
  void finish() { run_until(queued()); }
};

struct Event {
  int device;
  Stream* stream = nullptr;
  long count = 0;  // of the stream's work that it follows
  bool was_asked = false;
};

// Its destructor runs when it is released, or when its graph is destroyed.
struct UserObject {
  int device;
  void (*destructor)(void*);
  void* context;
  const void* graph = nullptr;  // the stream that was captured
};

struct Module {
  int device;
};

struct Function {
  int device;
  const KwSimFunction* simulated;
  unsigned launch_shared_bytes;  // the most that a launch may ask for
};

class Gpu {
 public:
  Handles<Stream> streams{"stream"};
  Handles<Event> events{"event"};
  Handles<UserObject> user_objects{"user object"};
  Handles<Module> modules{"module"};
  Handles<Function> functions{"function"};

  // Null, 1 and 2 are the default streams.
  Stream& stream(const void* handle, int device) {
    if (reinterpret_cast<std::uintptr_t>(handle) > 2) return streams.at(handle, device);
    return default_streams_.try_emplace(device, Stream{device}).first->second;
  }

  void finish(int device) {
    stream(nullptr, device).finish();
    for (const auto& [handle, other] : streams.all()) {
      if (other->device == device) other->finish();
    }
  }

  // Null if the device, which has KW_FAKE_MEMORY bytes, is full.
  void* allocate(int device, std::size_t bytes) {
    if (bytes == 0) misuse("an allocation of no bytes");
    if (bytes > std::size_t(setting("MEMORY", 16l << 30)) - used_[device]) return nullptr;
    char* memory = static_cast<char*>(kw_sim_allocate(bytes));
    if (!memory) return nullptr;
    allocations_[memory] = {device, bytes};
    used_[device] += bytes;
    count_live("allocation", 1);
    return memory;
  }

  // Host memory that is mapped into every device. Nothing frees it.
  void* allocate_mapped(std::size_t bytes) {
    char* memory = static_cast<char*>(kw_sim_allocate(bytes));
    allocations_[memory] = {kEveryDevice, bytes};
    count_live("mapped allocation", 1);
    return memory;
  }

  void release(void* memory) {
    const auto found = allocations_.find(static_cast<char*>(memory));
    if (found == allocations_.end()) misuse("%p is freed, and is no allocation", memory);
    finish(found->second.device);
    used_[found->second.device] -= found->second.bytes;
    allocations_.erase(found);
    count_live("allocation", -1);
    kw_sim_release(memory);
  }

  // `device_side` is `to` or `from`. The copy follows the default stream's work.
  void copy(int device, void* to, const void* from, std::size_t bytes, const void* device_side) {
    require_memory(device, device_side, bytes, "a copy");
    stream(nullptr, device).finish();
    std::memcpy(to, from, bytes);
  }

  // Null if there is no such kernel. `folder` is as kw_sim_find takes it.
  Function* function(int device, const void* module, const char* symbol, unsigned shared_bytes,
                     const char* folder = nullptr) {
    modules.at(module, device);
    const KwSimFunction* simulated;
    if (const char* failure = kw_sim_find(folder, nullptr, symbol, &simulated)) {
      std::fprintf(stderr, "fake driver: %s\n", failure);
      return nullptr;
    }
    for (const auto& [handle, known] : functions.all()) {
      if (known->device == device && known->simulated == simulated) return known.get();
    }
    return functions.add({device, simulated, shared_bytes});
  }

  // The arguments are copied now, as a driver copies them.
  void launch(int device, const void* handle, const void* on, KwSimLaunch work) {
    const Function& function = functions.at(handle, device);
    const KwSimKernel& kernel = *function.simulated->kernel;
    if (work.shared_bytes > function.launch_shared_bytes)
      misuse("%s has not been allowed %u bytes of shared memory", kernel.symbol, work.shared_bytes);
    std::vector<std::vector<char>> values;
    std::size_t total = 0;
    for (int i = 0; i < kernel.argument_count; ++i) {
      const char* value = static_cast<const char*>(work.arguments[i]);
      const unsigned size = kernel.argument_sizes[i];
      total += values.emplace_back(value, value + (size ? size : sizeof(void*))).size();
      const void* buffer = size ? nullptr : *reinterpret_cast<void* const*>(value);
      if (buffer) require_memory(device, buffer, 0, kernel.symbol);
    }
    if (total > 4096) misuse("%s has %zu bytes of arguments", kernel.symbol, total);
    stream(on, device).work.push_back([simulated = function.simulated, work, values]() mutable {
      std::vector<void*> arguments;
      for (auto& value : values) arguments.push_back(value.data());
      work.arguments = arguments.data();
      if (const char* failure = kw_sim_launch(simulated, &work)) misuse("%s", failure);
    });
  }

  void release_user_object(const void* handle) {
    const UserObject object = user_objects.at(handle);
    user_objects.remove(handle);
    object.destructor(object.context);
  }

  void record(int device, const void* handle, const void* on) {
    Stream& recorded = stream(on, device);
    events.at(handle, device) = {device, &recorded, recorded.queued()};
  }

  // Work that has not run is not ready the first time that anyone asks, and is the next.
  bool is_ready(const void* handle) {
    Event& event = events.at(handle);
    if (!event.stream) misuse("an event that was never recorded is asked about");
    if (event.was_asked) event.stream->run_until(event.count);
    event.was_asked = true;
    return event.stream->done >= event.count;
  }

  void wait_for(int device, const void* on, const void* handle) {
    const Event event = events.at(handle);
    if (!event.stream) misuse("an event that was never recorded is waited for");
    stream(on, device).work.push_back([event] { event.stream->run_until(event.count); });
  }

  // The start and the Allocation of the one that holds these bytes, or null.
  const auto* allocation_at(const void* address, std::size_t bytes = 1) const {
    const char* first = static_cast<const char*>(address);
    auto found = allocations_.upper_bound(first);
    const bool is_held = found != allocations_.begin() &&
                         (--found, first + bytes <= found->first + found->second.bytes);
    return is_held ? &*found : nullptr;
  }

  void require_memory(int device, const void* address, std::size_t bytes, const char* user) {
    const auto* found = allocation_at(address, bytes);
    if (!found)
      misuse("%s is given %zu bytes at %p, which are in no allocation", user, bytes, address);
    if (found->second.device != device && found->second.device != kEveryDevice)
      misuse("%s on device %d is given memory of device %d", user, device, found->second.device);
  }

 private:
  static constexpr int kEveryDevice = -1;

  struct Allocation {
    int device;
    std::size_t bytes;
  };

  std::map<int, Stream> default_streams_;
  std::map<const char*, Allocation> allocations_;
  std::map<int, std::size_t> used_;
};

inline Gpu& gpu = *new Gpu;

// A thread's mode of graph capture. One that is not put back shows as a live object.
inline thread_local int capture_mode = 0;

inline void exchange_capture_mode(int* mode) {
  count_live("capture mode", (*mode != 0) - (capture_mode != 0));
  std::swap(*mode, capture_mode);
}

}  // namespace fake

// For tests, which play another library in the same process.
extern "C" {

void* kw_fake_stream(int device) {
  const std::lock_guard lock(fake::ledger.mutex);
  return fake::gpu.streams.add({device});
}

// What is launched on a captured stream stays queued, and so runs once, as a graph would.
void kw_fake_capture(void* stream, bool is_captured) {
  const std::lock_guard lock(fake::ledger.mutex);
  fake::gpu.streams.at(stream).is_captured = is_captured;
}

// Runs the graph that was captured on a stream, and destroys it.
void kw_fake_end_graph(void* stream) {
  const std::lock_guard lock(fake::ledger.mutex);
  fake::gpu.streams.at(stream).finish();
  std::vector<const void*> owned;
  for (const auto& [handle, object] : fake::gpu.user_objects.all()) {
    if (object->graph == stream) owned.push_back(handle);
  }
  for (const void* handle : owned) fake::gpu.release_user_object(handle);
}

// Lets a device catch up, as a real one does unasked.
void kw_fake_finish(int device) {
  const std::lock_guard lock(fake::ledger.mutex);
  fake::gpu.finish(device);
}

// How much work a stream has been given.
long kw_fake_queued(void* stream, int device) {
  const std::lock_guard lock(fake::ledger.mutex);
  return fake::gpu.stream(stream, device).queued();
}
}
