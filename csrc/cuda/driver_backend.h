// The Backend table on top of CUDA's driver API: modules, streams, events and graph capture. HIP
// uses it too, through hip/driver_backend.h.
//
// `Gpu` holds what differs between the two:
//   driver()                  its functions
//   check(result, doing)      throws a Failure unless a call succeeded
//   expect(result, answer)    whether a call gave `answer`, which is then no error
//   OnDevice                  makes a device current while it lives, and points to the functions
//   Address                   how the driver spells a device pointer
//   probe, describe           as in Backend
//   image(device, op, symbol) the image to load
//   unpack(image)             its verified code, as the driver takes it
//   load(code)                a module of that, on the current device
//   prepare(launch)           what must precede a launch
//   launch_overlapping        launches as Launch::may_overlap allows, or says that it cannot
//   has_user_objects()        whether an instantiated graph keeps those of its source alive
//   kPollsEvents              whether a fence is an event, or else a flag that a callback sets
// and the constants kDlpackDevice, kDlpackDefaultStream, kCaptureImplicit, kRelaxedCapture,
// kEventWithoutTiming, kNoDestructorSync, kMoveToGraph, kMappedMemory and, if it polls events,
// kNotReady.
#pragma once

#include "core/backend_module.h"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace kw {

template <class Gpu>
class DriverBackend {
  using Handle = void*;
  using Address = typename Gpu::Address;
  using OnDevice = typename Gpu::OnDevice;
  using Flag = std::atomic<bool>;
  static constexpr auto driver = Gpu::driver;
  static constexpr auto check = Gpu::check;

  // During a capture, calls such as cuMemAlloc fail unless the thread's capture mode is relaxed.
  class RelaxedCapture {
   public:
    RelaxedCapture() {
      check(driver().cuThreadExchangeStreamCaptureMode(&mode_), "relaxing graph capture");
    }
    RelaxedCapture(const RelaxedCapture&) = delete;
    ~RelaxedCapture() {
      clean_up([&] {
        check(driver().cuThreadExchangeStreamCaptureMode(&mode_), "restoring graph capture");
      });
    }

   private:
    int mode_ = Gpu::kRelaxedCapture;
  };

  // Owns an event.
  class Event {
   public:
    Event() {
      check(driver().cuEventCreate(&handle_, Gpu::kEventWithoutTiming), "creating an event");
    }
    explicit Event(Handle handle) : handle_(handle) {}
    Event(const Event&) = delete;
    ~Event() {
      if (handle_)
        clean_up([&] { check(driver().cuEventDestroy_v2(handle_), "destroying an event"); });
    }
    void record(Stream stream) {
      check(driver().cuEventRecord(handle_, stream), "recording an event");
    }
    Handle get() const { return handle_; }
    Handle release() { return std::exchange(handle_, nullptr); }

   private:
    Handle handle_ = nullptr;
  };

  static bool is_captured(Stream stream) {
    int status = 0;
    const auto result = driver().cuStreamIsCapturing(stream, &status);
    if (Gpu::expect(result, Gpu::kCaptureImplicit)) return true;
    check(result, "asking about a stream");
    return status != 0;
  }

  static Address address_of(Buffer buffer) {
    return reinterpret_cast<Address>(static_cast<char*>(buffer.base) + buffer.offset);
  }

  // A bit for each device in use. Probing any other would create a context on it.
  static inline std::atomic<u64> used_{0};
  static void mark_used(i32 device) { used_ |= device < 64 ? u64{1} << device : 0; }

  static void probe(i32* device_count) {
    Gpu::probe(device_count);
    for (i32 device = 0; device < 64; ++device) {
      if (!(used_ >> device & 1)) continue;
      const OnDevice on(device);
      const RelaxedCapture relaxed;
      const Event event;  // fails with the sticky error of a lost context
    }
  }

  static void load(i32 device, const char* op, const char* symbol, void** kernel) {
    static auto& mutex = *new std::mutex;  // other threads may outlive static destructors
    static auto& modules = *new std::map<std::pair<i32, const Image*>, Handle>;
    const Image* image = &Gpu::image(device, op, symbol);

    const OnDevice on(device);
    const RelaxedCapture relaxed;
    std::unique_lock lock(mutex);
    Handle& module = modules[{device, image}];
    if (!module) {
      lock.unlock();  // unpacking may wait for the GIL, whose holder may be waiting here
      auto code = Gpu::unpack(*image);
      lock.lock();
      if (!module) module = Gpu::load(std::move(code));
      mark_used(device);
    }
    check(on->cuModuleGetFunction(kernel, module, symbol),
          (std::string("finding the kernel ") + symbol).c_str());
  }

  static void launch(i32 device, Stream stream, const Launch* work) {
    const OnDevice on(device);
    Gpu::prepare(*work);
    ArgumentPointers arguments(*work);
    if (work->may_overlap && Gpu::launch_overlapping(*work, stream, arguments.get())) return;
    const Dim3 grid = work->grid, block = work->block;
    check(on->cuLaunchKernel(work->kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                             work->shared_bytes, stream, arguments.get(), nullptr),
          "launching a kernel");
  }

  static void allocate(i32 device, std::size_t bytes, void** base) {
    const OnDevice on(device);
    const RelaxedCapture relaxed;
    Address address = {};
    check(on->cuMemAlloc_v2(&address, bytes), "allocating memory");
    *base = reinterpret_cast<void*>(address);
    mark_used(device);
  }

  static void allocate_mapped(i32 device, std::size_t bytes, void** base) {
    const OnDevice on(device);
    const RelaxedCapture relaxed;
    check(on->cuMemHostAlloc(base, bytes, Gpu::kMappedMemory), "allocating mapped memory");
  }

  static void release(i32 device, void* base) {
    clean_up([&] {
      const OnDevice on(device);
      const RelaxedCapture relaxed;
      check(on->cuMemFree_v2(address_of({base, 0})), "freeing memory");
    });
  }

  static void upload(i32 device, Buffer to, const void* from, std::size_t bytes) {
    check(OnDevice(device)->cuMemcpyHtoD_v2(address_of(to), from, bytes), "copying to the device");
  }

  static void download(i32 device, void* to, Buffer from, std::size_t bytes) {
    check(OnDevice(device)->cuMemcpyDtoH_v2(to, address_of(from), bytes),
          "copying from the device");
  }

  static void wait(i32 device) {
    check(OnDevice(device)->cuCtxSynchronize(), "waiting for the device");
  }

  static void order(i32 device, Stream first, Stream then) {
    const OnDevice on(device);
    if (is_captured(first) || is_captured(then)) return;
    Event event;
    event.record(first);
    check(on->cuStreamWaitEvent(then, event.get(), 0), "ordering two streams");
  }

  static void fence(i32 device, Stream stream, void** made) {
    const OnDevice on(device);
    *made = nullptr;
    if (is_captured(stream)) return;
    if constexpr (Gpu::kPollsEvents) {
      Event event;
      event.record(stream);
      *made = event.release();
    } else {
      auto flag = std::make_unique<Flag>(false);
      const auto set = [](void* flag) { *static_cast<Flag*>(flag) = true; };
      check(on->cuLaunchHostFunc(stream, set, flag.get()), "queuing a callback");
      *made = flag.release();
    }
  }

  static void poll(i32 device, void* fence, bool* passed) {
    if constexpr (Gpu::kPollsEvents) {
      const OnDevice on(device);
      const RelaxedCapture relaxed;
      const auto result = on->cuEventQuery(fence);
      *passed = !Gpu::expect(result, Gpu::kNotReady);
      if (!*passed) return;
      check(result, "asking about an event");
      Event{fence};
    } else if ((*passed = *static_cast<Flag*>(fence))) {
      delete static_cast<Flag*>(fence);
    }
  }

  static void watch_graph(i32 device, Stream stream, void (*ended)(void*), void* context) {
    Handle graph = nullptr, object = nullptr;
    try {
      if (!Gpu::has_user_objects()) return;
      const OnDevice on(device);
      int status = 0;
      check(on->cuStreamGetCaptureInfo_v2(stream, &status, nullptr, &graph, nullptr, nullptr),
            "finding a graph");
      check(on->cuUserObjectCreate(&object, context, ended, 1, Gpu::kNoDestructorSync),
            "tying arrays to a graph");
      check(on->cuGraphRetainUserObject(graph, object, 1, Gpu::kMoveToGraph),
            "tying arrays to a graph");
    } catch (const Failure&) {
      if (object)
        clean_up(
            [&] { check(OnDevice(device)->cuUserObjectRelease(object, 1), "freeing an object"); });
      else
        ended(context);
      throw;
    }
  }

  static void ask_if_captured(i32 device, Stream stream, bool* answer) {
    const OnDevice on(device);
    *answer = is_captured(stream);
  }

  // Postpones a failure: the core may be in a destructor, and can wait for the device instead.
  template <auto function, class... Arguments>
  static Status postponing(Arguments... arguments) {
    const Status status = guarded<function>(arguments...);
    if (status.code != Code::ok) postpone({status.code, status.message});
    return status;
  }

  static void* host_address(Buffer) { return nullptr; }

 public:
  static constexpr Backend kTable = {
      /*is_host=*/false,
      /*opaque_buffers=*/false,
      Gpu::kDlpackDevice,
      Gpu::kDlpackDefaultStream,
      guarded<probe>,
      guarded<Gpu::describe>,
      guarded<load>,
      guarded<launch>,
      guarded<allocate>,
      guarded<release>,
      host_address,
      guarded<upload>,
      guarded<download>,
      guarded<wait>,
      guarded<order>,
      postponing<fence>,
      postponing<poll>,
      guarded<ask_if_captured>,
      guarded<watch_graph>,
      guarded<allocate_mapped>,
  };
};

}  // namespace kw
