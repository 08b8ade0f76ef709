// Fibers: user-space threads, each with its own stack, that one OS thread switches between.
#pragma once

#include <cstddef>

#include "os/os.h"

namespace kw::cpu {

class Fiber {
 public:
  // With no bytes, this stands for the stack that the caller is on. Throws std::bad_alloc.
  explicit Fiber(std::size_t bytes = 0);
  Fiber(const Fiber&) = delete;
  ~Fiber();

  // Drops whatever the fiber was doing: the next switch to it calls `entry`, which never returns.
  void restart(void (*entry)());

  // Called on this fiber. Returns when another switches back.
  void switch_to(Fiber& next);

 private:
  static void begin();
  void arrived();

  void* registers_ = nullptr;  // where the last switch saved them
  char* mapping_ = nullptr;
  std::size_t mapped_ = 0;
  bool is_guarded_ = false;
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  os::StackBounds bounds_ = {};
  void (*entry_)() = nullptr;
};

}  // namespace kw::cpu
