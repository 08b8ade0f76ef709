// The memory that a kernel may use: the device's allocations, and shared variables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace kw::sim {

constexpr int kUnwritten = 0xff;  // NaN in every floating type, and -1 as an index

struct Region {
  std::uintptr_t start;
  std::size_t bytes;
  const char* shared_name;  // null for device memory
  bool may_race;            // mapped host memory, where threads may race to record a fault

  bool holds(std::uintptr_t address, std::size_t size) const {
    return address - start <= bytes && size <= bytes - (address - start);
  }
  // Such as "byte 4 of tile, which has 256 bytes of shared memory".
  std::string describe(std::uintptr_t address) const;
};

// Aligned, full of NaN, and known to `nearest_region` until kw_sim_release. Null if there is none.
void* allocate(std::size_t bytes, const char* shared_name, bool may_race = false);

// The one that holds `address`, if any does. Its start is 0 if there are no regions at all.
Region nearest_region(std::uintptr_t address);

}  // namespace kw::sim
