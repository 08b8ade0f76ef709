// The core's one exception. python.h turns it into Python's.
#pragma once

#include <string>

namespace kw {

enum class ErrorKind { type, value, memory, runtime, unavailable, not_covered };

struct Error {
  ErrorKind kind;
  std::string message;
  const char* taker = nullptr;  // a module of the run-time package that can make the call instead
};

[[noreturn]] void fail(ErrorKind kind, std::string message);

// Ends an op's call, and makes it again by `take_over(name, arguments, out)` in the module `taker`.
// Where that cannot be, as in asarray(), this is a TypeError with the message.
[[noreturn]] void hand_over(const char* taker, std::string message);

}  // namespace kw
