#include "cpu/levels.h"
#include "core/backend_module.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <cstdlib>
#include <cstring>

namespace kw::cpu {
namespace {

struct Level {
  const char* name;
  bool (*is_present)();
};

#if defined(__x86_64__)
// Whether the CPU has FMA, F16C and these bits of CPUID's leaf 7, and the OS saves these registers
// of XCR0. __builtin_cpu_supports will not do: in zig's runtime it is always false.
bool has(unsigned extensions, unsigned registers) {
  constexpr unsigned kBasics = bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C;
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || (c & kBasics) != kBasics) return false;
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & extensions) != extensions) return false;
  asm volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  return (a & registers) == registers;
}

constexpr unsigned kYmm = 0x06, kZmm = 0xe6;
constexpr unsigned kAvx512 = bit_AVX2 | bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
#endif

// From the baseline up, as in cmake/cpu.cmake.
constexpr Level kLevels[] = {
#if defined(__x86_64__)
    {"sse2", [] { return true; }},
    {"avx2", [] { return has(bit_AVX2, kYmm); }},
    {"avx512", [] { return has(kAvx512, kZmm); }},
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
