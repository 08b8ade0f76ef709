// What the plans of the direct kernels share.

// They count in 32 bits, and leave to the implicit GEMM what has a larger size or step than this.
constexpr i64 kMost = i64(1) << 27;

inline bool is_small(i64 number) { return std::abs(number) < kMost; }

// Fills in a layout's geometry, and gives its number of images, or 0 if it does not fit. The batch
// becomes the next axis, if there are fewer than `batch_below` space axes.
template <class Layout>
i64 describe(const Call& call, const Convolution& convolution, int batch_below, Layout& layout) {
  const Windows& windows = convolution.windows;
  const i64 channels = windows.channels.size, images = convolution.images;
  layout.fallback = {windows, channels * count_taps(windows)};
  bool fits = windows.rank <= AXES && is_small(layout.fallback.size_k) &&
              is_small(convolution.groups * std::max(channels, convolution.filters));
  const auto narrow = [&](i64 number) { return fits &= is_small(number), i32(number); };
  Geometry& geometry = layout.geometry = {
      {}, i32(convolution.groups), i32(channels), extent_of(convolution.filters), {}};
  bool folds_batch = windows.rank < batch_below && is_small(images);
  for (int k = 0; k < call.op.arrays.count; ++k) {
    const ImageStrides steps = image_strides(array_of(call, k));
    geometry.steps[k] = {steps.image, steps.channel, {}, 1, 1};
    std::transform(steps.along, steps.along + AXES, geometry.steps[k].along, narrow);
    folds_batch &= is_small(steps.image);
  }
  for (int a = 0; a < AXES; ++a) {
    const WindowAxis& axis = windows.axes[a];
    const i64 outputs = axis.windows.size, taps = axis.taps.size;
    const i32 stride = narrow(outputs > 1 ? axis.stride : 1),
              dilation = narrow(taps > 1 ? axis.dilation : 1);
    geometry.axes[a] = {narrow(axis.size), narrow(outputs),    narrow(taps), stride,
                        dilation,          narrow(axis.before)};
    // A box or a patch reaches past the last output.
    fits = fits && is_small((outputs + 256) * stride + taps * dilation) &&
           is_small(stride * axis.x_step);
  }
  if (!fits || !folds_batch) return fits * images;
  geometry.axes[windows.rank].inputs = geometry.axes[windows.rank].outputs = i32(images);
  for (Steps& steps : geometry.steps) steps.along[windows.rank] = i32(steps.image);
  return 1;
}

inline i64 round_up(i64 size, i64 multiple) { return divide_up(size, multiple) * multiple; }

// The length of each part, if `size` is cut evenly into parts of `most` or less.
inline i64 even_part(i64 size, i64 most) { return divide_up(size, divide_up(size, most)); }

// The inputs from the first tap of an output to the last tap of the one `outputs - 1` further on.
inline i64 reach_of(const Axis& axis, i64 outputs) {
  return (outputs - 1) * axis.stride + i64(axis.taps - 1) * axis.dilation + 1;
}

// The most elements, up to 8, of vectors that start at multiples of `cuts` along array k's
// channels, or its axis 0.
inline short vector_along(const Call& call, const Geometry& geometry, int k, bool of_channels,
                          i64 cuts) {
  const Steps& steps = geometry.steps[k];
  if ((of_channels ? steps.channel : steps.along[0]) != 1) return 1;
  VectorLength length(call, k);
  length.divides(steps.image | (of_channels ? steps.along[0] : steps.channel) | steps.along[1] |
                 steps.along[2]);
  short vector = 8;
  while (vector > 1 && (cuts % vector != 0 || !length.allows(vector))) vector /= 2;
  return vector;
}

// Finds the vectors of the epilogue's arrays, whose filters and rows a kernel cuts at multiples of
// these sizes. Gives the results' shortest along the filters, or 0 if those are too far apart.
inline int find_vectors(const Call& call, Geometry& geometry, i64 filters, i64 positions) {
  int shortest = 8;
  for (int k = 2; k < call.op.arrays.count; ++k) {
    Steps& steps = geometry.steps[k];
    steps.channel_vector = vector_along(call, geometry, k, true, filters);
    steps.row_vector = vector_along(call, geometry, k, false, positions | geometry.axes[0].outputs);
    if (parameter_of(call, k).written) shortest = std::min<int>(shortest, steps.channel_vector);
    if (!is_small(steps.channel)) shortest = 0;
  }
  return shortest;
}
