// os.h for Linux, macOS and iOS.
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace kw::os {

void* open_library(const char* name, std::string* why) {
  void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library) *why = dlerror();
  return library;
}

void* loaded_library(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD); }
void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

void* allocate(std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  const bool is_large = bytes >= 2 * kHugePage;
  void* memory;
  if (posix_memalign(&memory, is_large ? kHugePage : 64, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void release(void* memory) { std::free(memory); }

template <void (*run)(void*)>
bool start_thread(void* context, std::size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  sigset_t all, before;  // a thread starts with its parent's mask
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto start = [](void* context) -> void* { return run(context), nullptr; };
  pthread_t thread;
  const bool started = pthread_create(&thread, &attributes, start, context) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  return started;
}

int allowed_processors() {
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return CPU_COUNT(&allowed);
#endif
  return 0;
}

void call_in_forked_child(void (*call)()) { pthread_atfork(nullptr, nullptr, call); }

void sleep_for_ever() {
  for (;;) pause();
}

std::size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

void* map_stack(std::size_t bytes) {
  void* stack =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) return nullptr;
#ifdef MADV_NOHUGEPAGE
  madvise(stack, bytes, MADV_NOHUGEPAGE);  // only the top of a stack is ever touched
#endif
  return stack;
}

void unmap_stack(void* stack, std::size_t bytes) { munmap(stack, bytes); }
bool guard_page(void* page) { return mprotect(page, page_bytes(), PROT_NONE) == 0; }
StackBounds exchange_stack_bounds(StackBounds entered) { return entered; }

}  // namespace kw::os
