// The core's one exception. python.h turns it into Python's.
#pragma once

#include <string>

namespace kw {

// `fault` and `refusal` are ValueErrors too. A fault comes from a kernel, and its message names its
// op already. A refusal comes from a plan's require().
enum class ErrorKind { type, value, memory, runtime, fault, refusal, unavailable, not_covered };

struct Error {
  ErrorKind kind;
  std::string message;
};

[[noreturn]] void fail(ErrorKind kind, std::string message);

}  // namespace kw
