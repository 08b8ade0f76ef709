// Launches strips.h's kernels.

// A strip goes down the image's columns, so that neighbouring threads are neighbours in a row.
inline void exchange_axes(StripsLayout& layout) {
  std::swap(layout.geometry.axes[0], layout.geometry.axes[1]);
  std::swap(layout.fallback.operands.axes[0], layout.fallback.operands.axes[1]);
  for (Steps& steps : layout.geometry.steps) std::swap(steps.along[0], steps.along[1]);
}

// Gives false for a window that they lack, and where depthwise.h's larger patches are quicker.
inline bool run_strips(Call& call, const Convolution& convolution) {
  StripsLayout layout;
  const i64 images = describe(call, convolution, 2, layout);
  Geometry& geometry = layout.geometry;
  const Axis* axes = geometry.axes;
  const i64 filters = convolution.groups * convolution.filters, taps = axes[0].taps;
  const i64 stride = std::max(axes[0].stride, axes[1].stride);
  if (!images || convolution.windows.rank != 2 || call.dtype == DType::f64 ||
      call.device_info().warp == 1 || axes[1].taps != taps || axes[0].dilation > 1 ||
      axes[1].dilation > 1 || stride > 2 ||
      !(taps == 3 || taps == 5 || (taps == 7 && stride == 1)) ||
      !is_small(filters * geometry.steps[1].image))
    return false;

  const bool across = convolution.windows.channels_fastest;
  const int together = across && is_half(call.dtype) ? 2 : 1;
  const bool has_rows = vector_along(call, geometry, 0, false, axes[0].inputs) >= 4;
  if (!across) exchange_axes(layout);
  // By the outputs for each SM. A short strip starts soonest, and a patch has the fewest
  // instructions for each output, unless it has a stride or cannot read rows in vectors.
  const i64 share =
      images * filters * axes[0].outputs * axes[1].outputs / call.device_info().processors;
  const bool is_few = share < (taps > 3 ? 2500 : 400);
  const bool suits_patches =
      stride == 1 ? across || has_rows : !across && taps == 3 && share > 60000;
  if (suits_patches && share > (taps > 3 ? 6000 : 20000)) return false;
  const int length = is_few ? SHORT_STRIP : LONG_STRIP;
  const int vector = find_vectors(call, geometry, filters, length);
  if (vector < together || (together > 1 && (convolution.filters > 1 ||
                                             vector_along(call, geometry, 0, true, filters) < 2)))
    return false;

  const i64 units = filters / together;
  const i64 lanes = !across ? 1 : units % MOST_STRIP_LANES == 0 ? MOST_STRIP_LANES : 8;
  layout.lanes = extent_of(lanes), layout.slabs = extent_of(divide_up(units, lanes));
  layout.places[0] = extent_of(divide_up(axes[0].outputs, length));
  layout.places[1] = extent_of(axes[1].outputs);
  const i64 strips = images * layout.places[0].size * axes[1].outputs * (across ? 1 : filters);
  layout.block_strips = i32(DEPTHWISE_THREADS / lanes);
  layout.strips = i32(strips), layout.filters = i32(filters);
  layout.is_strided = axes[0].stride == 2;
  const i64 blocks = divide_up(strips, layout.block_strips) * (across ? layout.slabs.size : 1);
  if ((strips | blocks) >> 30) return false;
  const char* const kKernels[2][2] = {{"long_strips", "short_strips"},
                                      {"long_strips_across", "short_strips_across"}};
  call.launch_blocks(kKernels[across][is_few], blocks, DEPTHWISE_THREADS, layout);
  return true;
}
