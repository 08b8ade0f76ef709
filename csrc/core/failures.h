// How a backend's functions fail. Each backend's module has its own copy of the state here.
#pragma once

#include <atomic>
#include <memory>
#include <new>
#include <string>

#include "core/backend.h"
#include "os/os.h"

namespace kw {

// A backend's functions throw this, and `guarded` turns it into the Status of the table.
struct Failure {
  Code code;
  std::string message;
};

// Why the driver must not be called again. Neither of these has a lock, which a fork could catch.
inline std::atomic<const char*> why_lost{nullptr};
inline std::atomic<Failure*> postponed{nullptr};

// For a fault after which the driver does no more work for this process.
inline Failure loss(const std::string& fault) {
  const auto* why = new std::string("the GPU was lost to " + fault +
                                    "; only a new process can use it, and the CPU still works");
  const char* first = nullptr;
  if (why_lost.compare_exchange_strong(first, why->c_str())) return {Code::lost, *why};
  delete why;
  return {Code::lost, first};
}

// For a driver that is about to start: its threads and its mappings do not pass to a child.
inline void lose_at_fork() {
  os::call_in_forked_child([] {
    why_lost =
        "a GPU cannot be used in a process that was forked after its first use; "
        "fork earlier, or use multiprocessing's \"spawn\" start method";
  });
}

inline Status status_of(const Failure& failure) {
  static thread_local std::string message;
  message = failure.message;
  return {failure.code, message.c_str()};
}

template <auto function, class... Arguments>
Status guarded(Arguments... arguments) {
  if (const char* why = why_lost.load(std::memory_order_acquire)) return {Code::lost, why};
  try {
    function(arguments...);
    return {Code::ok, ""};
  } catch (const Failure& failure) {
    return status_of(failure);
  } catch (const std::bad_alloc&) {
    return {Code::out_of_memory, "the host is out of memory"};
  }
}

// Keeps a failure that nobody can raise now for `overdue`, unless an earlier one is waiting.
inline void postpone(const Failure& failure) {
  auto* kept = new Failure(failure);
  if (Failure* none = nullptr; !postponed.compare_exchange_strong(none, kept)) delete kept;
}

inline void raise_postponed() {
  if (!postponed.load(std::memory_order_relaxed)) return;
  if (const std::unique_ptr<Failure> kept{postponed.exchange(nullptr)}) throw *kept;
}

// As Backend::overdue.
inline Status overdue() { return guarded<raise_postponed>(); }

// Runs a step that gives something back, where nothing may be thrown, as in a destructor. A driver
// may answer any call with an error of earlier work, so a step that fails has a second try.
template <class Step>
void clean_up(Step step) noexcept {
  for (int tries = 0; tries < 2 && !why_lost.load(std::memory_order_relaxed); ++tries) {
    try {
      return step();
    } catch (const Failure& failure) {
      postpone(failure);
    }
  }
}

}  // namespace kw
