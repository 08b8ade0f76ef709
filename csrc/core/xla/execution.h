// Runs an op on XLA's buffers, without Python's lock.
#pragma once

#include "core/device.h"
#include "core/op.h"
#include "core/xla/ffi.h"

namespace kw::xla {

// The buffers are C-ordered. jax.vmap puts one axis before those of each, of length 1 in the
// operands that it does not map: these are the batch, and the op is run for each of its members.
void execute(const Op& op, const XLA_FFI_CallFrame& frame, const XLA_FFI_Array& words,
             Device& device, Stream stream);

}  // namespace kw::xla
