// The HIP backend. A device runs only the code objects that were compiled for its own target, or
// for its family's generic one.
#include "hip/driver_backend.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <set>

#include "hip/archive.h"
#include "hip/driver.h"

namespace kw::hip {
namespace {

constexpr int kGenericRelease = 604;  // the first that loads a generic target's code

// Drops the target's features, such as xnack. Our code objects run with any setting of them.
hipDeviceProp_tR0600 properties_of(i32 device) {
  hipDeviceProp_tR0600 properties = {};
  check(driver().hipGetDevicePropertiesR0600(&properties, device), "asking about the device");
  properties.gcnArchName[std::strcspn(properties.gcnArchName, ":")] = '\0';
  return properties;
}

// The generic target whose code a device can run, as LLVM's AMDGPU guide lists them, or "".
std::string generic_target(const hipDeviceProp_tR0600& device) {
  const std::pair<std::string_view, const char*> kFamilies[] = {{"gfx103", "gfx10-3-generic"},
                                                                {"gfx110", "gfx11-generic"},
                                                                {"gfx115", "gfx11-generic"},
                                                                {"gfx120", "gfx12-generic"}};
  const std::string_view target = device.gcnArchName;
  for (const auto& [start, generic] : kFamilies)
    if (target.substr(0, target.size() - 1) == start) return generic;
  return "";
}

void check_is_built(const hipDeviceProp_tR0600& device) {
  std::set<std::string> built;
  for (const Image* image = kImages; image->op; ++image) built.insert(image->architecture);
  if (built.empty() || built.count(device.gcnArchName)) return;
  const bool has_generic = built.count(generic_target(device));
  if (has_generic && driver().release_number >= kGenericRelease) return;
  std::string listed;
  for (const std::string& target : built) listed += (listed.empty() ? "" : ", ") + target;
  throw Failure{Code::arch_not_built,
                std::string(device.name) + " is " + device.gcnArchName +
                    ", and this package was built for " + listed + "; " +
                    (has_generic ? "install ROCm 6.4 or later, for generic targets, or " : "") +
                    "rebuild it with CMAKE_HIP_ARCHITECTURES=" + device.gcnArchName};
}

// On RDNA the runtime counts workgroup processors, of two compute units each, unless told not to.
int compute_units(const hipDeviceProp_tR0600& device) {
  const char* mode = std::getenv("GPU_ENABLE_WGP_MODE");
  const bool counts_pairs = !mode || std::strcmp(mode, "true") == 0 || std::atoi(mode) != 0;
  return device.multiProcessorCount * (device.warpSize == 32 && counts_pairs ? 2 : 1);
}

struct Hip {
  using Address = hipDeviceptr_t;
  static constexpr i32 kDlpackDevice = kDLROCM, kDlpackDefaultStream = 0;
  static constexpr int kCaptureImplicit = hipErrorStreamCaptureImplicit;
  static constexpr int kRelaxedCapture = hipStreamCaptureModeRelaxed;
  static constexpr int kEventWithoutTiming = hipEventDisableTiming;
  static constexpr int kNoDestructorSync = hipUserObjectNoDestructorSync;
  static constexpr int kMoveToGraph = hipGraphUserObjectMove;
  // From ROCm 6.2 until early 2026, hipEventQuery ends a capture that has since begun on the
  // event's stream, and reads that stream even if it has been destroyed.
  static constexpr bool kPollsEvents = false;
  static constexpr unsigned kMappedMemory =
      hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
  static constexpr auto driver = hip::driver;
  static constexpr auto check = hip::check;

  // Even an expected result sets the thread's last error, which other libraries would see.
  static bool expect(hipError_t result, hipError_t answer) {
    if (result != 0) driver().hipGetLastError();
    return result == answer;
  }

  // Before ROCm 6.2 user objects die with the source graph, which is destroyed before any replay.
  static bool has_user_objects() { return driver().release_number >= 602; }

  // Makes a device current for this thread, and puts back what was current before.
  class OnDevice {
   public:
    explicit OnDevice(i32 device) : driver_(driver()) {
      check(driver_.hipGetDevice(&before_), "finding the current device");
      changed_ = before_ != device;
      if (changed_) check(driver_.hipSetDevice(device), "choosing the device");
    }
    OnDevice(const OnDevice&) = delete;
    ~OnDevice() {
      if (changed_) clean_up([&] { check(driver_.hipSetDevice(before_), "restoring the device"); });
    }
    const Driver* operator->() const { return &driver_; }

   private:
    const Driver& driver_;
    int before_ = 0;
    bool changed_;
  };

  static void describe(i32 device, DeviceInfo* info) {
    const hipDeviceProp_tR0600 properties = properties_of(device);
    check_is_built(properties);
    std::snprintf(info->name, sizeof info->name, "%.127s", properties.name);
    std::snprintf(info->architecture, sizeof info->architecture, "%.31s", properties.gcnArchName);
    info->processors = compute_units(properties);
    info->warp = properties.warpSize;
    info->shared_bytes = 64 << 10;
    info->most_shared_bytes = i32(properties.sharedMemPerBlock);
    // The hardware counts a grid's threads, not its blocks, and in 32 bits.
    info->max_blocks = i32(0xffffffffu / u32(properties.maxThreadsPerBlock));
  }

  // One usable device is enough: an integrated GPU often sits beside the one we were built for.
  static void probe(i32* device_count) {
    check(driver().hipGetDeviceCount(device_count), "counting devices");
    if (*device_count == 0) fail(hipErrorNoDevice, "counting devices");
    for (i32 device = *device_count - 1;; --device) {
      try {
        return check_is_built(properties_of(device));
      } catch (const Failure& failure) {
        if (device == 0 || failure.code != Code::arch_not_built) throw;
      }
    }
  }

  static const Image& image(i32 device, const char* op, const char*) {
    const hipDeviceProp_tR0600 properties = properties_of(device);
    for (const std::string& target :
         {std::string(properties.gcnArchName), generic_target(properties)})
      for (const Image* image = kImages; image->op; ++image)
        if (std::strcmp(image->op, op) == 0 && image->architecture == target) return *image;
    check_is_built(properties);
    throw Failure{Code::failed, std::string("there is no HIP image of ") + op};
  }

  static std::unique_ptr<char[]> unpack(const Image& image) {
    return code_object(verified_bytes(image), image.architecture);
  }

  // Given an address in a mapped file, ROCm 6 reopens that file by a path that it cuts at the first
  // space. So it gets a heap copy, which is leaked because the module keeps pointing to it.
  static hipModule_t load(std::unique_ptr<char[]> copy) {
    hipModule_t module = nullptr;
    if (const hipError_t error = driver().hipModuleLoadData(&module, copy.get())) {
      const bool is_damaged = error == hipErrorInvalidImage || error == hipErrorInvalidKernelFile ||
                              error == hipErrorInvalidSource;
      fail(error, "loading the op's image", is_damaged ? kDamaged : "");
    }
    copy.release();
    return module;
  }

  // HIP needs no opt-in for dynamic shared memory.
  static void prepare(const Launch&) {}

  static bool launch_overlapping(const Launch&, Stream, void**) { return false; }
};

// Refuses memory from a second copy of the HIP runtime in the process. That copy's streams would
// crash ours, and its null stream is not ordered with ours.
void check_memory(Buffer buffer) {
  const std::vector<std::string> copies = rival_copies();
  if (copies.empty()) return;
  hipDeviceptr_t base = nullptr;
  std::size_t bytes = 0;
  const hipError_t result = driver().hipMemGetAddressRange(&base, &bytes, buffer.base);
  if (!Hip::expect(result, hipErrorNotFound)) return check(result, "finding an array's allocation");
  std::string listed;
  for (const std::string& path : copies) listed += (listed.empty() ? "" : " and ") + path;
  throw Failure{Code::failed,
                "an array belongs to another copy of the HIP runtime, of which this process has "
                "loaded " +
                    listed + "; import the array's library before anything else uses the GPU"};
}

constexpr Backend kTable = [] {
  Backend table = DriverBackend<Hip>::kTable;
  table.check_memory = guarded<check_memory>;
  return table;
}();

}  // namespace
}  // namespace kw::hip

PyMODINIT_FUNC PyInit__hip() {
  kw::hip::find_packaged_copies();
  return kw::backend_module("_hip", kw::hip::kTable);
}
