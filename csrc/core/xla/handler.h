// The FFI handler through which XLA runs the package's ops. It runs on XLA's threads and never
// takes the GIL: a thread that waits for the result may hold it, and it is gone at exit.
#pragma once

#include <string_view>

#include "core/op.h"
#include "core/python.h"

namespace kw::xla {

const Op& op_named(std::string_view name);

// A capsule of the handler for the CPU or for GPUs. Devices are looked up now, since that needs
// Python. A call on any other device fails with `why_not`.
Ref handler(i32 dlpack_device, i32 device_count, std::string why_not);

}  // namespace kw::xla
