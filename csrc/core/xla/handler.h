// The function by which XLA runs the package's ops. It runs on XLA's threads and never takes
// Python's lock, which a thread that waits for it may hold, and which is gone at exit.
#pragma once

#include <string_view>

#include "core/op.h"
#include "core/python.h"

namespace kw::xla {

const Op& op_named(std::string_view name);

// The capsule of the handler for the CPU or for GPUs. Those are found now, while there is a Python
// to ask; where there are none, `why_not` is the error of each call.
Ref handler(i32 dlpack_device, i32 device_count, std::string why_not);

}  // namespace kw::xla
