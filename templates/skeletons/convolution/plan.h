// Checks that a call is a convolution, and chooses between the direct kernels and the implicit
// GEMM.
#pragma once

#include <numeric>

#include "gemm/multiply.plan.h"

namespace kw {
namespace kw_convolution {

// clang-format off
#include "convolution/layout.h"
#include "convolution/cpu.h"
#include "convolution/geometry.plan.h"
#include "convolution/cpu.plan.h"
#include "convolution/depthwise.plan.h"
#include "convolution/halo.plan.h"
#include "convolution/strips.plan.h"
// clang-format on

// Whether a group has too few channels or filters for a tile of the implicit GEMM. From sm_80 on
// the GEMM starts sooner, though, so it takes small layers, and all but the thinnest pointwise
// ones.
inline bool suits_halo(Call& call, const Convolution& convolution) {
  constexpr i64 kFewWindows = 400;  // for each SM
  const Windows& windows = convolution.windows;
  const i64 channels = windows.channels.size, filters = convolution.filters;
  const DeviceInfo& device = call.device_info();
  if (device.copies_async && convolution.groups == 1) {
    double all = double(convolution.images);
    for (const WindowAxis& axis : windows.axes) all *= double(axis.windows.size);
    const bool is_small = all < kFewWindows * device.processors;
    if (as_matrices(windows))
      return !is_small && channels <= 32 &&
             (filters <= 16 || !cuda::hopper_kernel(call, "hopper_small").handle);
    if ((is_small && channels % 8 == 0 && windows.channels_fastest) ||
        (filters > 128 && count_taps(windows) > 100))
      return false;
  }
  return channels <= 16 || filters <= 32 || (channels <= 32 && filters <= 64) ||
         (convolution.groups > 1 && channels < 64);
}

// Gives false, and launches nothing, where the implicit GEMM is the better way or the only one.
inline bool run_direct(Call& call, const Convolution& convolution) {
  for (int k : {0, 1, first_output(call)})
    if (array_of(call, k).view.empty()) return false;
  const i64 channels = convolution.windows.channels.size, filters = convolution.filters;
  if (call.on_cpu()) return run_on_cpu(call, convolution);
  if (channels == 1 && filters < 8)
    return run_strips(call, convolution) || run_depthwise(call, convolution);
  return is_half(call.dtype) && call.device_info().warp > 1 && suits_halo(call, convolution) &&
         run_halo(call, convolution);
}

}  // namespace kw_convolution

// A declaration need not state any of this, and the kernels rely on it.
inline void require_convolution(const Call& call) {
  const Dims &x = array_of(call, 0).view.shape, &weight = array_of(call, 1).view.shape;
  const Dims& result = array_of(call, first_output(call)).view.shape;
  const int rank = result.size();
  call.require(rank > 2 && rank - 2 <= WINDOW_AXES && x.size() == rank && weight.size() == rank,
               "a convolution needs 1 to 4 space axes, and as many in its filters and its result");
  const Argument* const given = optional_argument(call, "groups");
  const i64 groups = given ? given->integer : 1;
  call.require(
      groups > 0 && weight[0] % groups == 0 && x[1] % groups == 0 && x[1] / groups == weight[1],
      "a convolution's groups must divide its filters, and each have a filter's channels");
  call.require(result[0] == x[0] && result[1] == weight[0],
               "a convolution's result has the input's batch, and a channel for each filter");
  for (int k = 2; k < call.op.arrays.count; ++k) {
    if (!array_of(call, k).given) continue;
    const Dims& shape = array_of(call, k).view.shape;
    const bool is_written = parameter_of(call, k).written;
    bool fits = shape.size() == rank;
    for (int i = 0; fits && i < rank; ++i)
      fits = shape[i] == result[i] || (shape[i] == 1 && !is_written);
    call.require(
        fits || (!is_written && shape.size() == 1 && shape[0] == result[1]),
        "a convolution's later arrays have its result's shape, or an element for each filter");
  }
}

template <int ARRAYS>
void plan_convolution(Call& call, ProductOptions options = {}) {
  require_convolution(call);
  const Convolution convolution = convolution_of(call);
  if (options.is_zero || !kw_convolution::run_direct(call, convolution))
    multiply(call, implicit_product<ARRAYS>(call, convolution), options);
}

}  // namespace kw
