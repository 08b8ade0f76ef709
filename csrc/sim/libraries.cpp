// Finds kernels in the ops' libraries.
#include <dirent.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>

#include "sim/simulator.h"

namespace {

thread_local std::string message;

// Leaves `found` alone if the library lacks the symbol.
const char* search(const std::string& path, const char* symbol, const KwSimFunction** found) {
  static std::mutex mutex;
  static std::map<const KwSimKernel*, KwSimFunction> functions;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) return (message = dlerror()).c_str();
  auto* kernel = static_cast<const KwSimKernel*>(dlsym(library, "kw_sim_kernels"));
  auto* device = static_cast<const KwSimDevice*>(dlsym(library, "kw_sim_device"));
  if (!kernel || !device) return (message = path + " is not a simulated op").c_str();
  for (; kernel->symbol; ++kernel) {
    if (std::strcmp(kernel->symbol, symbol) != 0) continue;
    const std::lock_guard lock(mutex);
    *found = &functions.try_emplace(kernel, KwSimFunction{kernel, device}).first->second;
  }
  return nullptr;
}

const char* search_all(const std::string& folder, const char* symbol, const KwSimFunction** found) {
  DIR* listing = opendir(folder.c_str());
  if (!listing) return (message = "cannot read the folder " + folder).c_str();
  const char* failure = nullptr;
  for (const dirent* entry; !failure && !*found && (entry = readdir(listing));) {
    const char* suffix = std::strrchr(entry->d_name, '.');
    if (suffix && std::strcmp(suffix, ".so") == 0)
      failure = search(folder + "/" + entry->d_name, symbol, found);
  }
  closedir(listing);
  return failure;
}

}  // namespace

const char* kw_sim_find(const char* folder, const char* op, const char* symbol,
                        const KwSimFunction** found) {
  *found = nullptr;
  if (!folder) folder = std::getenv("KERNELWRIGHT_SIM_KERNELS");
  if (!folder) return "KERNELWRIGHT_SIM_KERNELS is not set";
  const char* failure = op ? search(std::string(folder) + "/" + op + ".so", symbol, found)
                           : search_all(folder, symbol, found);
  if (failure || *found) return failure;
  return (message = std::string("there is no kernel named ") + symbol).c_str();
}
