// The Metal backend. A buffer's base is an MTLBuffer, as in DLPack, and there is one stream.
#include "core/backend_module.h"

#include <algorithm>
#include <cstring>

#include "metal/device.h"
#include "metal/queue.h"

namespace kw::metal {
namespace {

struct Gpu {
  Device device;
  Queue queue{device};
};

// Never destroyed: arrays may be freed after static destructors have run.
Gpu& gpu() {
  static Gpu* const only = (lose_at_fork(), new Gpu);
  return *only;
}

MTL::Buffer* object_of(Buffer buffer) { return static_cast<MTL::Buffer*>(buffer.base); }

void probe(i32* device_count) {
  const Pool pool;
  gpu();
  *device_count = 1;
}

void describe(i32, DeviceInfo* info) {
  const Pool pool;
  gpu().device.describe(info);
}

void load(i32, const char* op, const char* symbol, void** kernel) {
  const Pool pool;
  *kernel = const_cast<Pipeline*>(&gpu().device.pipeline(op, symbol));
}

void launch(i32, Stream, const Launch* work) {
  const Pool pool;
  gpu().device.check_limits(*work);
  gpu().queue.launch(*work);
}

void allocate(i32, std::size_t bytes, void** base) {
  const Pool pool;
  *base = gpu().device.allocate(bytes).release();
}

std::size_t overcommitment(i32, std::size_t bytes) {
  return why_lost ? 0 : gpu().device.overcommitment(bytes);
}

void release(i32, void* base) {
  const Pool pool;
  object_of({base, 0})->release();
}

// Another package's buffer may be private to the GPU, as PyTorch's were before 2.12.
void* host_address(Buffer buffer) {
  if (!buffer.base || object_of(buffer)->storageMode() != MTL::StorageModeShared) return nullptr;
  const Pool pool;
  return static_cast<char*>(object_of(buffer)->contents()) + buffer.offset;
}

void wait(i32) {
  const Pool pool;
  gpu().queue.wait();
}

void upload(i32 device, Buffer to, const void* from, std::size_t bytes) {
  void* address = host_address(to);
  if (!address) throw Failure{Code::failed, "the host cannot write to a private Metal buffer"};
  wait(device);
  std::memcpy(address, from, bytes);
}

void download(i32 device, void* to, Buffer from, std::size_t bytes) {
  const Pool pool;
  Owned<MTL::Buffer> staged;
  if (!host_address(from)) {
    // On macOS a copy starts and ends on multiples of four bytes.
    const std::size_t start = from.offset / 4 * 4;
    const std::size_t end =
        std::min<std::size_t>((from.offset + bytes + 3) / 4 * 4, object_of(from)->length());
    staged = gpu().device.allocate(end - start);
    gpu().queue.copy(staged.get(), object_of(from), start, end - start);
    from = {staged.get(), from.offset % 4};
  }
  wait(device);
  std::memcpy(to, host_address(from), bytes);
}

void order(i32, Stream, Stream) {}

// A fence is the serial number of a command buffer.
void fence(i32, Stream, void** made) {
  const Pool pool;
  *made = reinterpret_cast<void*>(gpu().queue.last_batch());
}

void poll(i32, void* batch, bool* passed) {
  const Pool pool;
  *passed = gpu().queue.is_done(reinterpret_cast<u64>(batch));
}

constexpr Backend kBackend = [] {
  Backend table = {
      /*is_host=*/false,
      /*opaque_buffers=*/true,
      kDLMetal,
      /*dlpack_default_stream=*/0,
      guarded<probe>,
      guarded<describe>,
      guarded<load>,
      guarded<launch>,
      guarded<allocate>,
      guarded<release>,
      host_address,
      guarded<upload>,
      guarded<download>,
      guarded<wait>,
      guarded<order>,
      guarded<fence>,
      guarded<poll>,
  };
  table.overcommitment = overcommitment;
  return table;
}();

}  // namespace
}  // namespace kw::metal

PyMODINIT_FUNC PyInit__metal() { return kw::backend_module("_metal", kw::metal::kBackend); }
