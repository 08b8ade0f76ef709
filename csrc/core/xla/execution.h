// Runs an op on XLA's buffers, without the GIL.
#pragma once

#include "core/device.h"
#include "core/op.h"
#include "core/xla/ffi.h"

namespace kw::xla {

// The buffers are C-contiguous. Each jax.vmap adds a leading axis to all of them, of size 1 in the
// operands that it does not map. Those axes are the batch, and the op runs for each of its members.
void execute(const Op& op, const XLA_FFI_CallFrame& frame, const XLA_FFI_Array& words,
             Device& device, Stream stream);

}  // namespace kw::xla
