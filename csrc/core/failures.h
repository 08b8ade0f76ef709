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

// `why_lost` says why the driver must not be called again, and `postponed` holds an error that
// could not be raised. They are atomics, since a fork could leave a mutex locked.
inline std::atomic<const char*> why_lost{nullptr};
inline std::atomic<Failure*> postponed{nullptr};

// Marks the backend as lost to a sticky error, after which the driver refuses all work.
inline Failure loss(const std::string& fault) {
  const auto* why = new std::string("the GPU was lost to " + fault +
                                    "; only a new process can use it, and the CPU still works");
  const char* first = nullptr;
  if (why_lost.compare_exchange_strong(first, why->c_str())) return {Code::lost, *why};
  delete why;
  return {Code::lost, first};
}

// Call this when a driver starts: a forked child does not inherit its threads or its mappings.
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

// Saves a failure that cannot be raised now, for `overdue` to report. The earliest one is kept.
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

// Runs a step that frees a resource where nothing may be thrown, as in a destructor. Any driver
// call may return an asynchronous error of earlier work, so a step that fails is tried twice.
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
