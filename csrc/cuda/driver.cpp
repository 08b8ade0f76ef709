#include "cuda/driver.h"
#include "core/backend_module.h"

#include "os/os.h"

namespace kw::cuda {
namespace {

#ifdef _WIN32
constexpr const char* kLibrary = "nvcuda.dll";
#else
constexpr const char* kLibrary = "libcuda.so.1";
#endif

Driver functions;

[[noreturn]] void too_old(const std::string& found) {
  throw Failure{Code::driver_too_old, "the NVIDIA driver " + found +
                                          ", and this package was built with CUDA " +
                                          std::to_string(KW_CUDA_MAJOR) +
                                          "; update the driver, or rebuild with an older nvcc"};
}

void open_driver() {
  std::string why;
  void* library = os::open_library(kLibrary, &why);
  if (!library) throw Failure{Code::no_driver, "install the NVIDIA driver: " + why};
#define KW_FIND(name, symbol, parameters)                                                         \
  functions.name = reinterpret_cast<decltype(functions.name)>(os::find_symbol(library, #symbol)); \
  if (!functions.name) too_old("lacks " #symbol);
  KW_CUDA_FUNCTIONS(KW_FIND)
#undef KW_FIND

  int version = 0;
  check(functions.version(&version), "asking the driver's version");
  if (version / 1000 < KW_CUDA_MAJOR) too_old("supports CUDA " + std::to_string(version / 1000));
  check(functions.init(0), "starting the driver");
  lose_at_fork();
}

}  // namespace

const Driver& driver() {
  [[maybe_unused]] static const bool opened = (open_driver(), true);
  return functions;
}

void fail(Result result, const char* doing) {
  const char* name = nullptr;
  const bool is_named = functions.error_name(result, &name) == 0 && name;
  const std::string what =
      (is_named ? name : "CUDA error " + std::to_string(result)) + " while " + doing;
  for (Result fatal : kFatalErrors)
    if (result == fatal) throw loss(what);
  switch (result) {
    case kOutOfMemory:
      throw Failure{Code::out_of_memory, what};
    case kNotInitialized:
      throw Failure{Code::failed, what +
                                      "; if this process was forked after another library's use of "
                                      "CUDA, use multiprocessing's \"spawn\" start method"};
    case kStubLibrary:
      throw Failure{Code::no_driver,
                    kLibrary + std::string(" is the toolkit's stub; install the NVIDIA driver")};
    case kNoDevice:
      throw Failure{Code::no_device,
                    "the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"};
    case kInvalidImage:
    case kInvalidPtx:
    case kInvalidSource:
      throw Failure{Code::failed, what + kDamaged};
    case kNoBinaryForGpu:
      throw Failure{Code::arch_not_built, what + "; add this GPU to CMAKE_CUDA_ARCHITECTURES"};
    case kNotFound:
      throw Failure{Code::no_kernel, what};
    case kUnsupportedPtx:
      too_old("cannot compile this package's PTX");
    default:
      throw Failure{Code::failed, what};
  }
}

}  // namespace kw::cuda
