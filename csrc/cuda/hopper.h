// What a plan needs to launch kernels that only sm_90a has.
#pragma once

#include <cstring>

#include "core/call.h"
#include "cuda/tensor_map.h"

namespace kw::cuda {

// As Call::kernel, but its handle is null on any other device, in a build that has only portable
// PTX for this one, and if its shared memory is capped.
inline Kernel hopper_kernel(Call& call, const char* name) {
  if (!call.backend().extension || std::strcmp(call.device_info().architecture, "sm_90") != 0 ||
      call.device_info().shared_bytes < 227 << 10)
    return {nullptr};
  return call.optional_kernel(name);
}

// Only for a call that has found such a kernel.
inline CUtensorMap tensor_map(const Call& call, const TmaTiling& tiling) {
  const auto& extension = *static_cast<const Extension*>(call.backend().extension);
  CUtensorMap map;
  call.check(extension.encode_tensor_map(call.device_index(), &tiling, &map));
  return map;
}

}  // namespace kw::cuda
