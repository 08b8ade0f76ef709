// The core's one exception. python.h turns it into Python's.
#pragma once

#include <string>

namespace kw {

enum class ErrorKind { type, value, memory, runtime, unavailable, not_covered };

struct Error {
  ErrorKind kind;
  std::string message;
};

[[noreturn]] void fail(ErrorKind kind, std::string message);

}  // namespace kw
