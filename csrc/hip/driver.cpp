#include "core/backend_module.h"

#include "hip/driver.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>
#include <vector>

namespace kw::hip {
namespace {

constexpr int kOldestMajor = 6;
constexpr int kVersionsPerMajor = 10'000'000;

Driver functions;
std::vector<std::string> pytorch_copies;

// PyTorch brings its own copy of the runtime, under a name of its choosing, and its streams and
// memory mean nothing to another copy.
std::string loaded_copy() {
  const char* found = "";
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        const std::string_view path = library->dlpi_name;
        if (path.substr(path.rfind('/') + 1).rfind("libamdhip64", 0) != 0) return 0;
        *static_cast<const char**>(found) = library->dlpi_name;
        return 1;
      },
      &found);
  return found;
}

// Where the runtime may be, best first. ROCm 5 is there only to be told apart from no ROCm at all.
std::vector<std::string> candidates() {
  if (std::string loaded = loaded_copy(); !loaded.empty()) return {loaded};
  const char* rocm = std::getenv("ROCM_PATH");
  const std::string name = "libamdhip64.so.";
  const std::string installed = std::string(rocm && *rocm ? rocm : "/opt/rocm") + "/lib/" + name;
  std::vector<std::string> paths = pytorch_copies;
  paths.insert(paths.end(), {name + "7", name + "6", installed + "7", installed + "6", name + "5",
                             installed + "5"});
  return paths;
}

void* open_library() {
  std::string why;
  for (const std::string& path : candidates()) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    // A copy that is there but will not load has more to tell than one that is absent.
    const std::string error = dlerror();
    if (why.empty() || error.rfind(path + ": cannot open", 0) != 0) why = error;
  }
  throw Failure{Code::no_driver, "install ROCm 6 or 7, or set ROCM_PATH to it: " + why};
}

[[noreturn]] void too_old(const std::string& found) {
  throw Failure{Code::driver_too_old, "the HIP runtime " + found + "; install ROCm 6 or 7"};
}

void open_driver() {
  void* library = open_library();
#define KW_FIND(name, symbol, parameters)                                               \
  functions.name = reinterpret_cast<decltype(functions.name)>(dlsym(library, #symbol)); \
  if (!functions.name) too_old("lacks " #symbol);
  KW_HIP_FUNCTIONS(KW_FIND)
#undef KW_FIND

  int version = 0;
  check(functions.version(&version), "asking the runtime's version");
  if (version / kVersionsPerMajor < kOldestMajor)
    too_old("is from ROCm " + std::to_string(version / kVersionsPerMajor));
  lose_at_fork();
}

}  // namespace

void find_pytorch_copies() {
  PyObject* folders = PySys_GetObject("path");
  if (!folders || !PyList_Check(folders)) return;
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(folders); ++i) {
    PyObject* folder = nullptr;
    if (!PyUnicode_FSConverter(PyList_GET_ITEM(folders, i), &folder)) {
      PyErr_Clear();
      continue;
    }
    const std::string path = PyBytes_AS_STRING(folder) + std::string("/torch/lib/libamdhip64.so");
    if (PyBytes_GET_SIZE(folder) > 0 && access(path.c_str(), R_OK) == 0)
      pytorch_copies.push_back(path);
    Py_DECREF(folder);
  }
}

const Driver& driver() {
  [[maybe_unused]] static const bool opened = (open_driver(), true);
  return functions;
}

void fail(Result result, const char* doing) {
  // The runtime keeps each thread's last error, which PyTorch would take for one of its own.
  functions.forget_error();
  const char* name = nullptr;
  const bool is_named = functions.error_name(result, &name) == 0 && name;
  const std::string what =
      (is_named ? name : "HIP error " + std::to_string(result)) + " while " + doing;
  for (Result fatal : kFatalErrors)
    if (result == fatal) throw loss(what);
  switch (result) {
    case kOutOfMemory:
      throw Failure{Code::out_of_memory, what};
    case kInsufficientDriver:
      throw Failure{Code::driver_too_old, what + "; update the amdgpu kernel driver"};
    case kNoDevice:
      throw Failure{Code::no_device,
                    "the HIP runtime sees no GPU; check rocminfo, HIP_VISIBLE_DEVICES and that "
                    "this user may open /dev/kfd"};
    case kInvalidImage:
    case kInvalidKernelFile:
    case kInvalidSource:
      throw Failure{Code::failed, what + kDamaged};
    case kNoBinaryForGpu:
      throw Failure{Code::arch_not_built, what + "; add this GPU to CMAKE_HIP_ARCHITECTURES"};
    default:
      throw Failure{Code::failed, what};
  }
}

}  // namespace kw::hip
