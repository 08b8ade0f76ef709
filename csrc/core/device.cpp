#include "core/device.h"

#include <memory>
#include <vector>

#include "core/dlpack.h"
#include "core/op.h"

namespace kw {
namespace {

struct KnownDevice {
  i32 dlpack_type, index;
  Device* device;  // never freed: arrays may outlive the module
};

constexpr std::size_t kMaxDeferredBlocks = 256, kMaxDeferredBytes = 256 << 20;

// Eight size classes for each power of two, so that similar sizes share cached blocks.
std::size_t size_class(std::size_t bytes) {
  std::size_t step = 512;
  while (step * 16 <= bytes) step *= 2;
  return bytes == 0 ? step : (bytes + step - 1) / step * step;
}

}  // namespace

const Backend& backend_in(PyObject* capsule) {
  const void* table = PyCapsule_GetPointer(capsule, kBackendCapsule);
  if (!table) throw PythonError{};
  return *static_cast<const Backend*>(table);
}

Device::Device(const Backend& backend, int slot, i32 index, const std::string& backend_name)
    : backend(backend),
      slot(slot),
      index(index),
      backend_name(backend_name),
      name(backend.is_host ? backend_name : backend_name + ":" + std::to_string(index)) {
  check(backend.describe(index, &info));
}

Device& Device::of(i32 dlpack_type, i32 index) {
  static auto& known = *new std::vector<KnownDevice>;
  for (const KnownDevice& entry : known)
    if (entry.dlpack_type == dlpack_type && entry.index == index) return *entry.device;

  const Ref found =
      Ref::own(PyObject_CallFunction(hook("find_backend").get(), "ii", dlpack_type, index));
  const char* name;
  int slot;
  PyObject* table;
  if (!PyArg_ParseTuple(found.get(), "siO", &name, &slot, &table)) throw PythonError{};
  const Backend& backend = backend_in(table);
  // Pinned and managed memory have DLDeviceTypes of their own, on a device that may be known.
  const i32 own_index = backend.is_host ? 0 : index;
  Device* device = nullptr;
  for (const KnownDevice& entry : known)
    if (entry.device->slot == slot && entry.device->index == own_index) device = entry.device;
  if (!device) device = new Device(backend, slot, own_index, name);
  known.push_back({dlpack_type, index, device});
  return *device;
}

Device& Device::host() {
  static Device* device = nullptr;
  if (!device) device = &of(kDLCPU, 0);
  return *device;
}

void Device::raise(Status status) const {
  const bool is_fault = status.code == Code::failed || status.code == Code::no_kernel;
  fail(status.code == Code::out_of_memory ? ErrorKind::memory
       : is_fault                         ? ErrorKind::runtime
                                          : ErrorKind::unavailable,
       name + ": " + status.message);
}

Device::Block Device::allocate(std::size_t wanted) {
  collect();
  check_overdue();
  Block block = {nullptr, backend.is_host || info.checks_bounds ? wanted : size_class(wanted)};
  if (const auto cached = cache_.find(block.bytes); cached != cache_.end()) {
    block.base = cached->second;
    cache_.erase(cached);
    return block;
  }
  if (deferred_.size() >= kMaxDeferredBlocks || deferred_bytes_ >= kMaxDeferredBytes)
    release_deferred();
  if (backend.overcommitment) trim_cache(block.bytes);
  Status status = backend.allocate(index, block.bytes, &block.base);
  if (status.code == Code::out_of_memory) {
    empty_cache();
    status = backend.allocate(index, block.bytes, &block.base);
  }
  if (status.code == Code::out_of_memory)
    fail(ErrorKind::memory, name + " has no room for " + std::to_string(wanted) + " more bytes");
  check(status);
  return block;
}

// Frees cached blocks, the largest first, until an allocation of `bytes` would fit.
void Device::trim_cache(std::size_t bytes) {
  const std::size_t excess = cache_.empty() ? 0 : backend.overcommitment(index, bytes);
  if (excess == 0) return;
  for (std::size_t freed = 0; freed < excess && !cache_.empty();) {
    const auto largest = cache_.extract(std::prev(cache_.end()));
    release({largest.mapped(), largest.key()});
    freed += largest.key();
  }
  if (backend.overcommitment(index, bytes) > 0) wait();  // for work that still holds them
}

void Device::recycle(Block block) {
  if (backend.is_host || info.checks_bounds) return release(block);
  cache_.emplace(block.bytes, block.base);
}

void Device::defer_release(Block block) {
  if (backend.opaque_buffers || info.checks_bounds) return release(block);
  deferred_.push_back(block);
  deferred_bytes_ += block.bytes;
}

void Device::release_deferred() {
  const std::vector<Block> blocks = std::exchange(deferred_, {});
  deferred_bytes_ = 0;
  const WithoutGil unlocked(!blocks.empty());
  for (const Block& block : blocks) release(block);
}

void Device::empty_cache() {
  collect();
  for (const auto& [bytes, base] : std::exchange(cache_, {})) deferred_.push_back({base, bytes});
  release_deferred();
}

void Device::retire(Ref owner, Stream stream) {
  if (backend.is_host) return;
  void* fence = nullptr;
  // Without a fence the only safe time to let go is after the work itself.
  if (backend.fence(index, stream, &fence).code != Code::ok) {
    const WithoutGil unlocked;
    backend.wait(index);
  } else if (fence) {
    retired_.push_back({fence, std::move(owner)});
  }
}

bool Device::is_captured(Stream stream) const {
  bool answer = false;
  if (stream) check(backend.is_captured(index, stream, &answer));
  return answer;
}

void Device::hold_for_graph(Ref owner, Stream stream) {
  const auto let_go = [](void* context) {
    Held* held = static_cast<Held*>(context);
    while (!held->device.unheld_.compare_exchange_weak(held->next, held)) {
    }
  };
  check(backend.watch_graph(index, stream, let_go, new Held{*this, std::move(owner), nullptr}));
}

void Device::collect_passed() {
  for (Held* held = unheld_.exchange(nullptr); held;) delete std::exchange(held, held->next);
  bool passed = true;
  while (!retired_.empty() &&
         backend.poll(index, retired_.front().fence, &passed).code == Code::ok && passed) {
    const Ref owner = std::move(retired_.front().owner);  // dropping it may run any Python code
    retired_.pop_front();
  }
}

void Device::wait() {
  Status status;
  {
    const WithoutGil unlocked;
    status = backend.wait(index);
  }
  check(status);
  collect();
  check_overdue();
}

}  // namespace kw
