// The Metal device. A machine with an Apple GPU has no other.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "metal/objects.h"

namespace kw::metal {

// The iOS simulator's images are built without shuffles: see dialects/metal/shuffles.h.
constexpr bool kSimulator = std::string_view(KW_METAL_SDK) == "iphonesimulator";
constexpr i32 kWarp = kSimulator ? 1 : 32;

struct Pipeline {
  std::string symbol;
  Owned<MTL::ComputePipelineState> state;
  std::size_t max_threads;   // in a block; the kernel's registers may lower it
  std::size_t shared_bytes;  // that the kernel declares
};

class Device {
 public:
  // Fails unless this system has a GPU that can run the images.
  Device();

  MTL::Device* handle() const { return handle_.get(); }
  void describe(DeviceInfo* info) const;
  Owned<MTL::Buffer> allocate(std::size_t bytes) const;
  // As in Backend.
  std::size_t overcommitment(std::size_t bytes) const;
  // Made once, and kept.
  const Pipeline& pipeline(const char* op, const char* symbol);
  // Metal aborts, or silently skips the work, if a launch exceeds a limit.
  void check_limits(const Launch& launch) const;

 private:
  MTL::Library* library(const char* op);

  Owned<MTL::Device> handle_;
  MTL::Size max_block_;
  std::size_t max_shared_bytes_, max_buffer_bytes_, working_set_bytes_;
  std::mutex mutex_;  // for the two caches
  std::map<const Image*, Owned<MTL::Library>> libraries_;
  std::map<std::pair<MTL::Library*, std::string>, Pipeline> pipelines_;
};

// Metal gives out threadgroup memory in multiples of 16 bytes.
inline std::size_t shared_length(const Launch& launch) {
  return (std::size_t{launch.shared_bytes} + 15) / 16 * 16;
}

}  // namespace kw::metal
