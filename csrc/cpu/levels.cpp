#include "cpu/levels.h"
#include "core/backend_module.h"

#include <cstdlib>
#include <cstring>

namespace kw::cpu {
namespace {

struct Level {
  const char* name;
  bool (*is_present)();
};

// From the baseline up, as in cmake/cpu.cmake. Every processor with AVX2 has F16C.
constexpr Level kLevels[] = {
#if defined(__x86_64__)
    {"sse2", [] { return true; }},
    {"avx2", [] { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }},
    {"avx512",
     [] {
       return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
     }},
#elif defined(__aarch64__)
    {"neon", [] { return true; }},
#else
    {"generic", [] { return true; }},
#endif
};

bool is_built(const Level& level) {
  for (const Image* image = kImages; image->op; ++image)
    if (std::strcmp(image->architecture, level.name) == 0) return true;
  return false;
}

const char* choose_level() {
#if defined(__x86_64__)
  __builtin_cpu_init();  // which zig's run time leaves to us
#endif
  const char* highest = std::getenv("KERNELWRIGHT_CPU_LEVEL");
  const char* best = kLevels[0].name;
  std::string names;
  for (const Level& level : kLevels) {
    if (level.is_present() && is_built(level)) best = level.name;
    if (highest && std::strcmp(highest, level.name) == 0) return best;
    names += (names.empty() ? "" : ", ") + std::string(level.name);
  }
  if (highest && *highest)
    throw Failure{Code::failed,
                  "KERNELWRIGHT_CPU_LEVEL must be one of " + names + ", not '" + highest + "'"};
  return best;
}

}  // namespace

const char* level() {
  static const char* const chosen = choose_level();
  return chosen;
}

}  // namespace kw::cpu
