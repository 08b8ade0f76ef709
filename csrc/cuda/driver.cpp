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
#define KW_FIND(name, parameters)                                                               \
  functions.name = reinterpret_cast<decltype(functions.name)>(os::find_symbol(library, #name)); \
  if (!functions.name) too_old("lacks " #name);
  KW_CUDA_FUNCTIONS(KW_FIND)
#undef KW_FIND

  int version = 0;
  check(functions.cuDriverGetVersion(&version), "asking the driver's version");
  if (version / 1000 < KW_CUDA_MAJOR) too_old("supports CUDA " + std::to_string(version / 1000));
  check(functions.cuInit(0), "starting the driver");
  lose_at_fork();
}

}  // namespace

const Driver& driver() {
  [[maybe_unused]] static const bool opened = (open_driver(), true);
  return functions;
}

void fail(CUresult result, const char* doing) {
  const char* name = nullptr;
  const bool is_named = functions.cuGetErrorName(result, &name) == 0 && name;
  const std::string what =
      (is_named ? name : "CUDA error " + std::to_string(result)) + " while " + doing;
  for (CUresult fatal : kFatalErrors)
    if (result == fatal) throw loss(what);
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      throw Failure{Code::out_of_memory, what};
    case CUDA_ERROR_NOT_INITIALIZED:
      throw Failure{Code::failed, what +
                                      "; if this process was forked after another library's use of "
                                      "CUDA, use multiprocessing's \"spawn\" start method"};
    case CUDA_ERROR_STUB_LIBRARY:
      throw Failure{Code::no_driver,
                    kLibrary + std::string(" is the toolkit's stub; install the NVIDIA driver")};
    case CUDA_ERROR_NO_DEVICE:
      throw Failure{Code::no_device,
                    "the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"};
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
      throw Failure{Code::failed, what + kDamaged};
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
      throw Failure{Code::arch_not_built, what + "; add this GPU to CMAKE_CUDA_ARCHITECTURES"};
    case CUDA_ERROR_NOT_FOUND:
      throw Failure{Code::no_kernel, what};
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      too_old("cannot compile this package's PTX");
    default:
      throw Failure{Code::failed, what};
  }
}

}  // namespace kw::cuda
