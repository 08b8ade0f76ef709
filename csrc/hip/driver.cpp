#include "core/backend_module.h"

#include "hip/driver.h"

#include <link.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string_view>

#include "os/os.h"

namespace kw::hip {
namespace {

constexpr int kOldestRelease = 600;
constexpr int kVersionsPerRelease = 100'000;
// Below a folder of sys.path: in a PyTorch that brings its own, and in AMD's rocm-sdk-core.
constexpr const char* kPackagedCopies[] = {"/torch/lib/libamdhip64.so",
                                           "/_rocm_sdk_core/lib/libamdhip64.so.7",
                                           "/_rocm_sdk_core/lib/libamdhip64.so.6"};

Driver functions;
std::vector<std::string> packaged_copies;

// A package may bring its own copy of the runtime, under a name of its choosing, and its streams
// and memory mean nothing to another copy.
std::vector<std::string> loaded_copies() {
  std::vector<std::string> found;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        const std::string_view path = library->dlpi_name;
        if (path.substr(path.rfind('/') + 1).rfind("libamdhip64", 0) == 0)
          static_cast<std::vector<std::string>*>(found)->emplace_back(path);
        return 0;
      },
      &found);
  return found;
}

// How many libraries the process has ever loaded.
u64 count_loads() {
  u64 count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* count) {
        *static_cast<u64*>(count) = library->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

// Where the runtime may be, best first. ROCm 5 is there only to be told apart from no ROCm at all.
std::vector<std::string> candidates() {
  if (std::vector<std::string> loaded = loaded_copies(); !loaded.empty()) return loaded;
  const char* rocm = std::getenv("ROCM_PATH");
  const std::string name = "libamdhip64.so.";
  const std::string installed = std::string(rocm && *rocm ? rocm : "/opt/rocm") + "/lib/" + name;
  std::vector<std::string> paths = packaged_copies;
  paths.insert(paths.end(), {name + "7", name + "6", installed + "7", installed + "6", name + "5",
                             installed + "5"});
  return paths;
}

void* open_library() {
  std::string why;
  for (const std::string& path : candidates()) {
    std::string error;
    if (void* library = os::open_library(path.c_str(), &error)) return library;
    // A copy that is there but will not load has more to tell than one that is absent.
    if (why.empty() || error.rfind(path + ": cannot open", 0) != 0) why = error;
  }
  throw Failure{Code::no_driver, "install ROCm 6 or 7, or set ROCM_PATH to it: " + why};
}

[[noreturn]] void too_old(const std::string& found) {
  throw Failure{Code::driver_too_old, "the HIP runtime " + found + "; install ROCm 6 or 7"};
}

void open_driver() {
  void* library = open_library();
#define KW_FIND(name, parameters)                                                               \
  functions.name = reinterpret_cast<decltype(functions.name)>(os::find_symbol(library, #name)); \
  if (!functions.name) too_old("lacks " #name);
  KW_HIP_FUNCTIONS(KW_FIND)
#undef KW_FIND

  int version = 0;
  check(functions.hipRuntimeGetVersion(&version), "asking the runtime's version");
  functions.release_number = version / kVersionsPerRelease;
  if (functions.release_number < kOldestRelease)
    too_old("is from ROCm " + std::to_string(functions.release_number / 100));
  lose_at_fork();
}

// Whether an error is sticky. ROCm 7 reports some kernel faults with the codes of ordinary errors,
// such as that of a block over its launch bounds. Those are told apart by asking again: a sticky
// error is returned by every call.
bool is_fatal(hipError_t result) {
  if (result == hipErrorIllegalAddress || result == hipErrorLaunchTimeOut ||
      result == hipErrorAssert)
    return true;
  int device = 0;
  return (result == hipErrorLaunchFailure || result == hipErrorInvalidKernelFile ||
          result == hipErrorInvalidSource || result == hipErrorInvalidValue) &&
         functions.hipGetDevice(&device) == result;
}

}  // namespace

void find_packaged_copies() {
  PyObject* folders = PySys_GetObject("path");
  if (!folders || !PyList_Check(folders)) return;
  for (Py_ssize_t i = 0; i < PyList_Size(folders); ++i) {
    PyObject* folder = nullptr;
    if (!PyUnicode_FSConverter(PyList_GetItem(folders, i), &folder)) {
      PyErr_Clear();
      continue;
    }
    for (const char* copy : kPackagedCopies) {
      const std::string path = PyBytes_AsString(folder) + std::string(copy);
      if (PyBytes_Size(folder) > 0 && access(path.c_str(), R_OK) == 0)
        packaged_copies.push_back(path);
    }
    Py_DECREF(folder);
  }
}

std::vector<std::string> rival_copies() {
  static std::atomic<u64> loads_when_alone{0};
  const u64 loads = count_loads();
  if (loads == loads_when_alone) return {};
  if (std::vector<std::string> loaded = loaded_copies(); loaded.size() > 1) return loaded;
  loads_when_alone = loads;
  return {};
}

const Driver& driver() {
  [[maybe_unused]] static const bool opened = (open_driver(), true);
  return functions;
}

void fail(hipError_t result, const char* doing, const char* advice) {
  const bool is_lost = is_fatal(result);
  // The runtime keeps each thread's last error, which PyTorch would take for one of its own.
  functions.hipGetLastError();
  const char* name = nullptr;
  const bool is_named = functions.hipDrvGetErrorName(result, &name) == 0 && name;
  const std::string what =
      (is_named ? name : "HIP error " + std::to_string(result)) + " while " + doing;
  if (is_lost) throw loss(what);
  switch (result) {
    case hipErrorOutOfMemory:
      throw Failure{Code::out_of_memory, what};
    case hipErrorInsufficientDriver:
      throw Failure{Code::driver_too_old, what + "; update the amdgpu kernel driver"};
    case hipErrorNoDevice:
      throw Failure{Code::no_device,
                    "the HIP runtime sees no GPU; check rocminfo, HIP_VISIBLE_DEVICES and that "
                    "this user may open /dev/kfd"};
    case hipErrorNotFound:
      throw Failure{Code::no_kernel, what};
    case hipErrorLaunchFailure:
      throw Failure{Code::failed,
                    what + "; a block may have no more threads than its kernel's launch bounds"};
    case hipErrorNoBinaryForGpu:
      throw Failure{Code::arch_not_built, what + "; add this GPU to CMAKE_HIP_ARCHITECTURES"};
    default:
      throw Failure{Code::failed, what + advice};
  }
}

}  // namespace kw::hip
