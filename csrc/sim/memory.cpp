#include "sim/memory.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "cpu/sanitizer.h"
#include "sim/simulator.h"

namespace kw::sim {
namespace {

#ifdef KW_ASAN
constexpr std::size_t kGap = 0;  // it keeps its own
#else
constexpr std::size_t kGap = 4096;  // so that an overrun does not land in the next region
#endif

struct Regions {
  std::mutex mutex;
  std::map<std::uintptr_t, Region> by_start;
};

// Never destroyed, since arrays are released while the process ends.
Regions& regions() {
  static Regions& all = *new Regions;
  return all;
}

}  // namespace

std::string Region::describe(std::uintptr_t address) const {
  const std::string byte = "byte " + std::to_string(std::intptr_t(address - start)) + " of ";
  const std::string size = std::to_string(bytes) + " bytes";
  if (!shared_name) return byte + "an array or workspace of " + size;
  return byte + shared_name + ", which has " + size + " of shared memory";
}

void* allocate(std::size_t bytes, const char* shared_name, bool may_race) {
  void* memory = nullptr;
  if (bytes + kGap < bytes || posix_memalign(&memory, shared_name ? 1024 : 256, bytes + kGap) != 0)
    return nullptr;
  // A huge allocation stays untouched, so that it takes no more memory than is used of it.
  if (bytes <= 64 << 20) std::memset(memory, kUnwritten, bytes);
  const auto start = reinterpret_cast<std::uintptr_t>(memory);
  const std::lock_guard lock(regions().mutex);
  regions().by_start[start] = {start, bytes, shared_name, may_race};
  return memory;
}

Region nearest_region(std::uintptr_t address) {
  const std::lock_guard lock(regions().mutex);
  const auto& all = regions().by_start;
  const auto above = all.upper_bound(address);
  if (above == all.begin()) return all.empty() ? Region{} : above->second;
  const Region& below = std::prev(above)->second;
  const std::uintptr_t end = below.start + below.bytes;
  const bool is_nearer_above =
      above != all.end() && address > end && above->first - address < address - end;
  return is_nearer_above ? above->second : below;
}

}  // namespace kw::sim

void* kw_sim_allocate(std::size_t bytes) { return kw::sim::allocate(bytes, nullptr); }
void* kw_sim_allocate_mapped(std::size_t bytes) { return kw::sim::allocate(bytes, nullptr, true); }

void kw_sim_release(void* memory) {
  const std::lock_guard lock(kw::sim::regions().mutex);
  kw::sim::regions().by_start.erase(reinterpret_cast<std::uintptr_t>(memory));
  std::free(memory);
}
