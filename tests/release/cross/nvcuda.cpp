// An nvcuda.dll for Wine, which passes each call to the fake libcuda.so.1 in the same process. So
// kernels that were compiled for Linux, as nvcc's are, read what the Windows core lays out.
#include <cstdlib>

#include "cuda/driver.h"

#ifdef _WIN32
using Word = unsigned long long;

// Every parameter is an integer or a pointer. A callee ignores the words after its own.
#define KW_WORDS                                                                                  \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
      Word m, Word n, Word o
typedef __attribute__((sysv_abi)) int Function(KW_WORDS);
typedef __attribute__((sysv_abi)) void* Find(const char*);

#define KW_FORWARD(symbol, parameters)                                                          \
  extern "C" __declspec(dllexport) int symbol(KW_WORDS) {                                       \
    const auto find = reinterpret_cast<Find*>(std::atoll(std::getenv("KW_FAKE_FIND")));         \
    return reinterpret_cast<Function*>(find(#symbol))(a, b, c, d, e, f, g, h, i, j, k, l, m, n, \
                                                      o);                                       \
  }
KW_CUDA_FUNCTIONS(KW_FORWARD)
#else
// The Linux half, which is preloaded with the fake, and tells the DLL how to find its functions.
#include <dlfcn.h>

#include <string>

static void* find(const char* symbol) { return dlsym(RTLD_DEFAULT, symbol); }

[[maybe_unused]] static const int told =
    setenv("KW_FAKE_FIND", std::to_string(reinterpret_cast<long>(find)).c_str(), 1);
#endif
