// The HIP backend. Its home stream is the null stream, and a device runs only the code objects that
// were compiled for its own target.
#include "core/driver_backend.h"

#include <cstdio>
#include <cstring>
#include <set>

#include "hip/driver.h"

namespace kw::hip {
namespace {

// Our code objects ask for no features, and so run whichever the device has on.
Properties properties_of(i32 device) {
  Properties properties = {};
  check(driver().properties(&properties, device), "asking about the device");
  properties.target[std::strcspn(properties.target, ":")] = '\0';
  return properties;
}

void check_is_built(const Properties& device) {
  std::set<std::string> built;
  for (const Image* image = kImages; image->op; ++image) built.insert(image->architecture);
  if (built.empty() || built.count(device.target)) return;
  std::string listed;
  for (const std::string& target : built) listed += (listed.empty() ? "" : ", ") + target;
  throw Failure{Code::arch_not_built,
                std::string(device.name) + " is " + device.target +
                    ", and this package was built for " + listed +
                    "; rebuild it with CMAKE_HIP_ARCHITECTURES=" + device.target};
}

struct Hip {
  using Address = hip::Address;
  static constexpr i32 kDlpackDevice = 10, kDlpackHomeStream = 0;
  static constexpr int kNotReady = hip::kNotReady, kCaptureImplicit = hip::kCaptureImplicit;
  static constexpr int kRelaxedCapture = hip::kRelaxedCapture;
  static constexpr int kEventWithoutTiming = hip::kEventWithoutTiming;
  static constexpr auto driver = hip::driver;
  static constexpr auto check = hip::check;

  // To the runtime even an expected answer is the thread's last error, which others would see.
  static bool expect(Result result, Result answer) {
    if (result != 0) driver().forget_error();
    return result == answer;
  }

  // Makes a device current for this thread, and puts back what was current before.
  class OnDevice {
   public:
    explicit OnDevice(i32 device) : driver_(driver()) {
      check(driver_.current_device(&before_), "finding the current device");
      changed_ = before_ != device;
      if (changed_) check(driver_.set_device(device), "choosing the device");
    }
    OnDevice(const OnDevice&) = delete;
    ~OnDevice() {
      if (changed_) clean_up([&] { check(driver_.set_device(before_), "restoring the device"); });
    }
    const Driver* operator->() const { return &driver_; }

   private:
    const Driver& driver_;
    int before_ = 0;
    bool changed_;
  };

  static void describe(i32 device, DeviceInfo* info) {
    const Properties properties = properties_of(device);
    check_is_built(properties);
    std::snprintf(info->name, sizeof info->name, "%.127s", properties.name);
    std::snprintf(info->architecture, sizeof info->architecture, "%.31s", properties.target);
    info->processors = properties.processors;
    info->warp = properties.warp;
    info->shared_bytes = 64 << 10;
    // The hardware counts a grid's threads, not its blocks, and in 32 bits.
    info->max_blocks = i32(0xffffffffu / u32(properties.max_block_threads));
  }

  // A processor's own graphics often sits beside the GPU that the package was built for.
  static void probe(i32* device_count) {
    check(driver().device_count(device_count), "counting devices");
    if (*device_count == 0) fail(kNoDevice, "counting devices");
    for (i32 device = *device_count - 1;; --device) {
      try {
        return check_is_built(properties_of(device));
      } catch (const Failure& failure) {
        if (device == 0 || failure.code != Code::arch_not_built) throw;
      }
    }
  }

  static const Image& image(i32 device, const char* op, const char*) {
    const Properties properties = properties_of(device);
    for (const Image* image = kImages; image->op; ++image) {
      if (std::strcmp(image->op, op) == 0 &&
          std::strcmp(image->architecture, properties.target) == 0)
        return *image;
    }
    check_is_built(properties);
    throw Failure{Code::failed, std::string("there is no HIP image of ") + op};
  }

  // A kernel may have all of the shared memory without asking.
  static void prepare(const Launch&) {}
};

}  // namespace
}  // namespace kw::hip

PyMODINIT_FUNC PyInit__hip() {
  kw::hip::find_pytorch_copies();
  return kw::backend_module("_hip", kw::DriverBackend<kw::hip::Hip>::kTable);
}
