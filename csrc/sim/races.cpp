#include "sim/races.h"

#include <algorithm>

namespace kw::sim {
namespace {

std::uint32_t word_at(std::uintptr_t address) {
  return *reinterpret_cast<const std::uint32_t*>(address & ~std::uintptr_t{3});
}

}  // namespace

void RaceDetector::start_launch(int warp) {
  warp_ = warp;
  pages_.clear();
  fences_.clear();
  suspects_.clear();
  last_atomic_block_.reset();
  race_.reset();
}

RaceDetector::History* RaceDetector::history_of(std::uintptr_t word) {
  auto page = pages_.find(word / kPageWords);
  if (page == pages_.end()) {
    if (pages_.size() == kMostPages) return nullptr;
    if (pages_.size() == pool_.size()) pool_.emplace_back(new Page);
    Page* const fresh = &(*pool_[pages_.size()] = {});
    page = pages_.emplace(word / kPageWords, fresh).first;
  }
  return &page->second->words[word % kPageWords];
}

bool RaceDetector::precedes(const Access& earlier, const Access& later, SyncTimes met,
                            bool is_shared) const {
  if (earlier.block != later.block) {
    if (is_shared) return true;  // each block has its own
    if (last_atomic_block_ != later.block) return false;
    const auto fence = fences_.find(earlier.block);
    return fence != fences_.end() && earlier.time < fence->second;
  }
  if (earlier.thread == later.thread || earlier.time < met.barrier) return true;
  return earlier.time < (earlier.is_write ? met.warp_barrier : met.exchange) &&
         earlier.thread / warp_ == later.thread / warp_;
}

void RaceDetector::record(Access access, SyncTimes met, const Region& region,
                          std::uintptr_t address, std::size_t size) {
  if (access.is_write) race();
  if (access.is_atomic) last_atomic_block_ = access.block;
  for (std::uintptr_t at = address, end = address + size; at < end; at = (at | 3) + 1) {
    History* const history = history_of(at / 4);
    if (!history) return;
    access.bytes = ((1 << std::min<std::uintptr_t>(end - at, 4)) - 1) << at % 4 & 15;
    Access* slot = nullptr;
    for (Access& earlier : *history) {
      if (earlier.bytes & access.bytes) {
        const bool is_ordered = precedes(earlier, access, met, region.shared_name);
        const bool conflicts = !is_ordered && (earlier.is_write || access.is_write) &&
                               !(earlier.is_atomic && access.is_atomic);
        if (conflicts && access.is_write) suspects_.push_back({{earlier, access, at}, word_at(at)});
        if (conflicts && !access.is_write && !race_) race_ = {earlier, access, at};
        // Whatever would race with the earlier access now races with this one.
        const bool is_as_strong =
            access.is_write >= earlier.is_write && access.is_atomic <= earlier.is_atomic;
        if (is_ordered ? is_as_strong : conflicts && earlier.is_write && access.is_write)
          earlier.bytes &= ~access.bytes;
      }
      if (!earlier.bytes || (!earlier.is_write && (!slot || slot->bytes))) slot = &earlier;
    }
    *(slot ? slot : *history) = access;
  }
}

const std::optional<Race>& RaceDetector::race() {
  for (const Suspect& suspect : suspects_)
    if (!race_ && word_at(suspect.race.address) != suspect.before) race_ = suspect.race;
  suspects_.clear();
  return race_;
}

}  // namespace kw::sim
