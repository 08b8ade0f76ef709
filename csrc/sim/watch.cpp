#include "sim/watch.h"

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <unordered_set>

#include "sim/races.h"

namespace kw::sim {
namespace {

using Address = std::uintptr_t;
using Calls = std::array<Address, 8>;  // return addresses, innermost first

constexpr Address kStackBytes = 512 << 10;  // a fiber's, so no two have their tops closer

struct Watch {
  const KwSimFunction* function;
  const KwSimLaunch* launch;
  Region launch_shared;
  std::uint32_t block;
  bool is_atomic;
  Address tops[1024];                 // of each thread's stack
  std::uint32_t warp_barriers[1024];  // when each thread last left one
  std::vector<Region> regions;        // that this launch has used
  std::unordered_set<Address> image_pages;
  std::unordered_map<std::uint32_t, Calls> sites;  // by a hash
  RaceDetector detector;
};

Watch& watch = *new Watch;
thread_local bool is_watching;
Address top;  // of the stack that was last in use

Address number_of(const volatile void* pointer) { return reinterpret_cast<Address>(pointer); }

// Frames are chained alike on x86-64 and aarch64.
__attribute__((noinline)) std::uint32_t current_site() {
  Calls calls = {};
  std::uint64_t hash = 0;
  auto* frame = static_cast<Address*>(__builtin_frame_address(0));
  for (Address& call : calls) {
    if (frame[0] <= number_of(frame) || frame[0] >= watch.tops[kw_thread_index()]) break;
    hash = (hash + (call = frame[1])) * 0x9e3779b97f4a7c15;
    frame = reinterpret_cast<Address*>(frame[0]);
  }
  return watch.sites.try_emplace(hash >> 32, calls).first->first;
}

std::string spell_site(std::uint32_t site) {
  Dl_info library, owner;
  dladdr(watch.function->kernel, &library);
  std::string text = "@[";
  for (const Address call : watch.sites[site]) {
    if (!dladdr(reinterpret_cast<void*>(call), &owner) || owner.dli_fbase != library.dli_fbase)
      continue;
    char offset[24];
    std::snprintf(offset, sizeof offset, " %zx", call - 1 - number_of(library.dli_fbase));
    text += offset;
  }
  return text + "]";
}

// The kernel's arguments, the lanes of an exchange, and the constants and globals of a library.
bool is_the_hosts(Address address, std::size_t size) {
  const auto is_in = [&](const void* start, std::size_t bytes) {
    return Region{number_of(start), bytes, nullptr, false}.holds(address, size);
  };
  const KwSimKernel& kernel = *watch.function->kernel;
  if (is_in(watch.launch->arguments, kernel.argument_count * sizeof(void*))) return true;
  for (int i = 0; i < kernel.argument_count; ++i) {
    const unsigned bytes = kernel.argument_sizes[i];
    if (is_in(watch.launch->arguments[i], bytes ? bytes : sizeof(void*))) return true;
  }
  return is_in(kw_clock().exchanged, 64 * sizeof(long)) || watch.image_pages.count(address >> 12);
}

const Region* region_of(Address address, std::size_t size, bool is_write) {
  for (const Region& region : watch.regions)
    if (region.holds(address, size)) return &region;
  if (is_the_hosts(address, size)) return nullptr;
  Region region = nearest_region(address);
  if (region.start == watch.launch_shared.start) region = watch.launch_shared;
  if (region.holds(address, size)) return &watch.regions.emplace_back(region);
  if (Dl_info image; dladdr(reinterpret_cast<void*>(address), &image)) {
    watch.image_pages.insert(address >> 12);
    return nullptr;
  }
  const bool is_near = address - region.start + (1 << 20) < region.bytes + (2 << 20);
  stop_at_site(std::string("out of bounds: it ") + (is_write ? "writes " : "reads ") +
               std::to_string(size) + " bytes " +
               (is_near ? "at " + region.describe(address) : "far from any array"));
}

__attribute__((noinline)) void watch_outside_stack(Address address, std::size_t size,
                                                   bool is_write) {
  if (!is_watching) return;
  const int thread = kw_thread_index();
  top = watch.tops[thread];
  if (address > number_of(__builtin_frame_address(0)) && address < top) return;
  const Region* region = region_of(address, size, is_write);
  if (!region || region->may_race) return;
  const KwClock clock = kw_clock();
  const Access access = {watch.block, clock.now, current_site(), std::uint16_t(thread),
                         0,           is_write,  watch.is_atomic};
  const SyncTimes met = {clock.barrier, watch.warp_barriers[thread], clock.exchange};
  watch.detector.record(access, met, *region, address, size);
}

std::string spell_access(const Access& access, bool names_block) {
  return spell_site(access.site) + ": thread " + std::to_string(access.thread) +
         (names_block ? " of block " + std::to_string(access.block) : "") +
         (access.is_atomic  ? " has an atomic on it"
          : access.is_write ? " writes it"
                            : " reads it");
}

}  // namespace

void start_watching(const KwSimFunction& function, const KwSimLaunch& launch,
                    const Region& launch_shared) {
  watch.function = &function;
  watch.launch = &launch;
  watch.launch_shared = launch_shared;
  watch.is_atomic = false;
  watch.regions.clear();
  watch.detector.start_launch(function.device->warp);
  is_watching = function.device->is_watched;
}

void watch_block(unsigned long number) { watch.block = number; }
void watch_thread(void* frame) {
  watch.tops[kw_thread_index()] = number_of(frame);
  watch.warp_barriers[kw_thread_index()] = 0;
}

void stop_watching() { is_watching = false; }

void watch_access(const volatile void* pointer, std::size_t size, bool is_write) {
  const Address address = number_of(pointer), frame = number_of(__builtin_frame_address(0));
  const bool is_on_stack = top - frame < kStackBytes && address - frame < top - frame;
  if (!is_on_stack && size) watch_outside_stack(address, size, is_write);
}

void stop_at_site(const std::string& why) {
  static std::string site, text;
  site = spell_site(current_site());
  text = why;
  kw_at(site.c_str(), 0, true);
  kw_stop(text.c_str());
}

std::string race_report() {
  const std::optional<Race>& race = watch.detector.race();
  if (!race) return "";
  const bool across = race->earlier.block != race->later.block;
  return "a race for " + region_of(race->address, 1, false)->describe(race->address) +
         (across ? ", between blocks, which nothing orders" : ", with no barrier between") +
         "\n    " + spell_access(race->earlier, across) + "\n    " +
         spell_access(race->later, across);
}

}  // namespace kw::sim

void kw_sim_atomically(bool is_atomic) { kw::sim::watch.is_atomic = is_atomic; }

void kw_sim_warp_barrier(unsigned long mask) {
  kw_exchange(mask, 0);
  kw::sim::watch.warp_barriers[kw_thread_index()] = kw_clock().exchange;
}

void kw_sim_fence() { kw::sim::watch.detector.fence(kw::sim::watch.block, kw_clock().now); }
