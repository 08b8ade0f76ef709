// All that the core and the CPU and CUDA backends ask of the operating system. posix.h and
// windows.h each define it.
#pragma once

#include <cstddef>
#include <string>

namespace kw::os {

// Loads a system library, such as a driver, or gives null and the loader's error in `why`.
inline void* open_library(const char* name, std::string* why);
// Null unless the process has loaded it already.
inline void* loaded_library(const char* name);
inline void* find_symbol(void* library, const char* name);

// Aligned to at least 64 bytes, or null.
inline void* allocate(std::size_t bytes);
inline void release(void* memory);

// A detached thread that takes no signals. False if the system has no more.
template <void (*run)(void*)>
bool start_thread(void* context, std::size_t stack_bytes);
// How many the process may run on, or 0 if the system does not say.
inline int allowed_processors();
inline void call_in_forked_child(void (*call)());
[[noreturn]] inline void sleep_for_ever();

inline std::size_t page_bytes();
// Whole pages for a fiber, or null.
inline void* map_stack(std::size_t bytes);
inline void unmap_stack(void* stack, std::size_t bytes);
// Makes any use of a page a fault. False if it cannot.
inline bool guard_page(void* page);

// The stack bounds that the OS records for a thread, which Windows checks as it unwinds.
struct StackBounds {
  void *top, *bottom, *mapping;
};
// Records the bounds of the stack just entered, and returns those of the one just left.
inline StackBounds exchange_stack_bounds(StackBounds entered);

}  // namespace kw::os

#ifdef _WIN32
#include "os/windows.h"
#else
#include "os/posix.h"
#endif
