// The CUDA backend. It works in each device's primary context, which other libraries share, and its
// home stream is the legacy default stream.
#include "core/backend_module.h"

#include <atomic>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "cuda/driver.h"

namespace kw::cuda {
namespace {

constexpr int kMaxDevices = 64;
constexpr int kOldestMajor = 8;                // of the portable PTX in every image
constexpr u32 kDefaultSharedBytes = 48 << 10;  // a kernel has to ask for more

int handle_of(i32 device) {
  int handle = 0;
  check(driver().device(&handle, device), "finding the device");
  return handle;
}

int attribute(i32 device, int which) {
  int value = 0;
  check(driver().attribute(&value, which, handle_of(device)), "asking about the device");
  return value;
}

// Makes a device current for this thread, and puts back what was current before.
class OnDevice {
 public:
  explicit OnDevice(i32 device) : driver_(driver()) {
    static std::atomic<Handle> contexts[kMaxDevices];
    Handle context = contexts[device], current = nullptr;
    if (!context) {
      check(driver_.retain_context(&context, handle_of(device)), "creating a context");
      contexts[device] = context;
    }
    check(driver_.current_context(&current), "finding the current context");
    pushed_ = current != context;
    if (pushed_) check(driver_.push_context(context), "entering the context");
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() {
    Handle context;
    if (pushed_) driver_.pop_context(&context);
  }
  const Driver* operator->() const { return &driver_; }

 private:
  const Driver& driver_;
  bool pushed_;
};

// While a graph is captured the driver refuses housekeeping, unless the thread says it is safe.
class Housekeeping {
 public:
  Housekeeping() { check(driver().exchange_capture_mode(&mode_), "relaxing graph capture"); }
  Housekeeping(const Housekeeping&) = delete;
  ~Housekeeping() { driver().exchange_capture_mode(&mode_); }

 private:
  int mode_ = kRelaxedCapture;
};

// Marks a stream's work so far.
class Event {
 public:
  Event() { check(driver().create_event(&handle_, kEventWithoutTiming), "creating an event"); }
  explicit Event(Handle handle) : handle_(handle) {}
  Event(const Event&) = delete;
  ~Event() {
    if (handle_) driver().destroy_event(handle_);
  }
  void record(Stream stream) {
    check(driver().record_event(handle_, stream), "recording an event");
  }
  Handle get() const { return handle_; }
  Handle release() { return std::exchange(handle_, nullptr); }

 private:
  Handle handle_ = nullptr;
};

bool is_captured(Stream stream) {
  int status = 0;
  const Result result = driver().is_capturing(stream, &status);
  if (result != kCaptureImplicit) check(result, "asking about a stream");
  return result != 0 || status != 0;
}

Address address_of(Buffer buffer) { return reinterpret_cast<Address>(buffer.base) + buffer.offset; }

void describe(i32 device, DeviceInfo* info) {
  const int major = attribute(device, kMajor), minor = attribute(device, kMinor);
  check(driver().device_name(info->name, sizeof info->name, handle_of(device)),
        "naming the device");
  std::snprintf(info->architecture, sizeof info->architecture, "sm_%d%d", major, minor);
  if (major < kOldestMajor) {
    throw Failure{Code::arch_not_built, std::string(info->name) + " is " + info->architecture +
                                            ", and kernels need sm_80 or later"};
  }
  info->processors = attribute(device, kProcessors);
  info->warp = 32;
  info->max_blocks = 0x7fffffff;
}

void probe(i32* device_count) {
  check(driver().device_count(device_count), "counting devices");
  if (*device_count == 0) fail(kNoDevice, "counting devices");
  if (*device_count > kMaxDevices) *device_count = kMaxDevices;
  i32 usable = 0;
  while (usable < *device_count - 1 && attribute(usable, kMajor) < kOldestMajor) ++usable;
  DeviceInfo info;
  describe(usable, &info);
}

void load(i32 device, const char* op, const char* symbol, void** kernel) {
  static std::mutex mutex;
  static std::map<std::pair<i32, const Image*>, Handle> modules;
  const Image* image = kImages;
  while (image->op && std::strcmp(image->op, op) != 0) ++image;
  if (!image->op) throw Failure{Code::failed, std::string("there is no CUDA image of ") + op};

  const OnDevice on(device);
  const Housekeeping housekeeping;
  const std::lock_guard lock(mutex);
  Handle& module = modules[{device, image}];
  if (!module) {
    Handle loaded = nullptr;
    check(on->load_module(&loaded, image->begin), "loading the op's image");
    module = loaded;
  }
  check(on->function(kernel, module, symbol),
        (std::string("finding the kernel ") + symbol).c_str());
}

void launch(i32 device, Stream stream, const Launch* work) {
  const OnDevice on(device);
  if (work->shared_bytes > kDefaultSharedBytes)
    check(on->set_attribute(work->kernel, kMaxSharedBytes, int(work->shared_bytes)),
          "asking for shared memory");
  ArgumentPointers arguments(*work);
  const Dim3 grid = work->grid, block = work->block;
  check(on->launch(work->kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                   work->shared_bytes, stream, arguments.get(), nullptr),
        "launching a kernel");
}

void allocate(i32 device, std::size_t bytes, void** base) {
  const OnDevice on(device);
  const Housekeeping housekeeping;
  Address address = 0;
  check(on->allocate(&address, bytes), "allocating memory");
  *base = reinterpret_cast<void*>(address);
}

void release(i32 device, void* base) {
  const OnDevice on(device);
  const Housekeeping housekeeping;
  check(on->release(address_of({base, 0})), "freeing memory");
}

void upload(i32 device, Buffer to, const void* from, std::size_t bytes) {
  check(OnDevice(device)->upload(address_of(to), from, bytes), "copying to the device");
}

void download(i32 device, void* to, Buffer from, std::size_t bytes) {
  check(OnDevice(device)->download(to, address_of(from), bytes), "copying from the device");
}

void wait(i32 device) { check(OnDevice(device)->synchronize(), "waiting for the device"); }

void order(i32 device, Stream first, Stream then) {
  const OnDevice on(device);
  if (is_captured(first) || is_captured(then)) return;
  Event event;
  event.record(first);
  check(on->wait_event(then, event.get(), 0), "ordering two streams");
}

void fence(i32 device, Stream stream, void** made) {
  const OnDevice on(device);
  *made = nullptr;
  if (is_captured(stream)) return;
  Event event;
  event.record(stream);
  *made = event.release();
}

void poll(i32 device, void* event, bool* passed) {
  const OnDevice on(device);
  const Housekeeping housekeeping;
  // After any other error the context is lost, and nothing more will run in it.
  *passed = on->query_event(event) != kNotReady;
  if (*passed) Event{event};
}

constexpr Backend kBackend = {
    /*is_host=*/false,
    /*opaque_buffers=*/false,
    /*dlpack_device=*/2,
    /*dlpack_home_stream=*/1,
    guarded<probe>,
    guarded<describe>,
    guarded<load>,
    guarded<launch>,
    guarded<allocate>,
    guarded<release>,
    /*host_address=*/[](Buffer) -> void* { return nullptr; },
    guarded<upload>,
    guarded<download>,
    guarded<wait>,
    guarded<order>,
    guarded<fence>,
    guarded<poll>,
};

}  // namespace
}  // namespace kw::cuda

PyMODINIT_FUNC PyInit__cuda() { return kw::backend_module("_cuda", kw::cuda::kBackend); }
