// What every fake driver has: settings, counts of calls and of live objects, and failures on
// request. tests/fakes/control.py works it from inside the process. Include it in one file of a
// driver.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

namespace fake {

struct Ledger {
  struct Failure {
    long first, last;  // of the calls that fail, by their counts
    int code;
  };
  std::recursive_mutex mutex;
  std::map<std::string, long> calls, live;
  std::map<std::string, Failure> failures;
  pid_t process = 0;    // that made the first call
  std::string delayed;  // the function whose next call is slow
  std::atomic<bool> is_delaying{false};
};

// Never destroyed, since a package may free its memory while the process exits.
inline Ledger& ledger = *new Ledger;

// The environment variable KW_FAKE_<name>.
inline long setting(const std::string& name, long otherwise) {
  const char* value = std::getenv(("KW_FAKE_" + name).c_str());
  return value ? std::atol(value) : otherwise;
}

// Ends the process. An error code could be swallowed, and a real driver might not even give one.
[[noreturn]] __attribute__((format(printf, 1, 2))) inline void misuse(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  std::fputs("fake driver: ", stderr);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
  va_end(arguments);
  std::_Exit(70);
}

inline void count_live(const char* kind, long change) {
  const std::lock_guard lock(ledger.mutex);
  ledger.live[kind] += change;
}

// Counts a call, and gives the code that it was asked to fail with, or 0.
inline int requested_failure(const std::string& function) {
  const std::lock_guard lock(ledger.mutex);
  const long call = ++ledger.calls[function];
  if (!ledger.process) ledger.process = getpid();
  if (ledger.process != getpid())
    misuse("%s in a child that was forked after use", function.c_str());
  if (function == ledger.delayed) {
    ledger.delayed.clear();
    ledger.is_delaying = true;
    usleep(200'000);
  }
  const Ledger::Failure& failure = ledger.failures[function];
  return failure.first <= call && call <= failure.last ? failure.code : 0;
}

}  // namespace fake

// Starts an entry point that returns an error code.
#define FAKE_CALL()                               \
  const std::lock_guard lock(fake::ledger.mutex); \
  if (const int code = fake::requested_failure(__func__)) return code

extern "C" {

// Makes `times` calls of a function fail: those after `skipped` more.
void kw_fake_fail(const char* function, int code, int skipped, int times) {
  const std::lock_guard lock(fake::ledger.mutex);
  const long before = fake::ledger.calls[function] + skipped;
  fake::ledger.failures[function] = {before + 1, before + times, code};
}

// Makes the next call of a function take a fifth of a second.
void kw_fake_delay(const char* function) {
  const std::lock_guard lock(fake::ledger.mutex);
  fake::ledger.delayed = function;
}

bool kw_fake_is_delaying() { return fake::ledger.is_delaying; }

// Lines of "name count": of calls by function, or of live objects by kind.
const char* kw_fake_counts(bool live) {
  const std::lock_guard lock(fake::ledger.mutex);
  static thread_local std::string lines;
  lines.clear();
  for (const auto& [name, count] : live ? fake::ledger.live : fake::ledger.calls)
    lines += name + " " + std::to_string(count) + "\n";
  return lines.c_str();
}
}
