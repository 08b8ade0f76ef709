// Checks a call's arrays against its op's signature.
#pragma once

#include "core/call.h"

namespace kw {

// Finds T and the overload, and checks every array's dtype. Any DType parameter must have been
// read.
void match_dtypes(Call& call);

// Checks that this build has kernels for the call's dtypes on the device's backend.
void check_coverage(const Call& call, const Device& device);

// Gives the signature's named sizes their values, and checks that the arrays agree on them.
void match_shapes(Call& call);

}  // namespace kw
