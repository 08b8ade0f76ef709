// What Apple's compiler gives every Metal source. Like the source, this is lowered to C++ for
// OpenCL after preprocessing.
#pragma once

#define __METAL__ 1
#define __METAL_VERSION__ 310
#define __HAVE_BFLOAT__ 1
#define KW_LITERAL const __constant char*

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
#include "sim/kernel.h"
#pragma OPENCL EXTENSION __cl_clang_function_pointers : disable

#include "sim/metal/types.h"
// After the types.
#include "sim/metal/entry.h"
