// The core's one exception. python.h turns it into Python's.
#pragma once

#include <string>

namespace kw {

// A fault is a ValueError whose message names its op already, and a refusal is a plan's ValueError.
enum class ErrorKind { type, value, memory, runtime, fault, refusal, unavailable, not_covered };

struct Error {
  ErrorKind kind;
  std::string message;
};

[[noreturn]] void fail(ErrorKind kind, std::string message);

}  // namespace kw
