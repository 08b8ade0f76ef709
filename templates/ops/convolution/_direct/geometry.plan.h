// A convolution as the direct kernels see it.

// They count in 32 bits, and leave to the implicit GEMM what has a larger size or step than this.
constexpr i64 kMost = i64(1) << 27;

inline bool is_small(i64 number) { return std::abs(number) < kMost; }

struct Problem {
  Geometry geometry;
  i64 images;
  bool fits;
};

// The batch becomes the next axis, if there are fewer than `batch_below` space axes.
inline Problem problem_of(const Call& call, const Convolution& convolution, int batch_below) {
  const Windows& windows = convolution.windows;
  const i64 channels = windows.channels.size;
  Problem problem{{}, convolution.images, windows.rank <= AXES};
  const auto narrow = [&](i64 number) { return problem.fits &= is_small(number), i32(number); };
  Geometry& geometry = problem.geometry;
  geometry.groups = narrow(convolution.groups);
  geometry.channels = narrow(channels);
  geometry.filters = narrow(convolution.filters);
  problem.fits &=
      channels > 0 && is_small(convolution.groups * std::max(channels, convolution.filters));
  geometry.bias_step = step_along(array_of(call, 2), 0);

  const std::pair<Steps*, int> arrays[] = {
      {&geometry.x, 0}, {&geometry.weight, 1}, {&geometry.residual, 3}, {&geometry.result, 4}};
  bool has_near_images = is_small(problem.images);
  for (const auto& [steps, k] : arrays) {
    const Argument& array = array_of(call, k);
    *steps = {step_along(array, 0), step_along(array, 1), {}};
    has_near_images &= is_small(steps->image);
    for (int a = 0; a < std::min<int>(windows.rank, AXES); ++a)
      steps->along[a] = narrow(step_along(array, windows.rank + 1 - a));
  }
  for (int a = 0; a < AXES; ++a) {
    const WindowAxis& axis = windows.axes[a];
    const i64 outputs = axis.windows.size, taps = axis.taps.size;
    // A box or a patch reaches past the last output.
    const i32 stride = narrow(outputs > 1 ? axis.stride : 1),
              dilation = narrow(taps > 1 ? axis.dilation : 1);
    geometry.axes[a] = {narrow(axis.size), narrow(outputs),    narrow(taps), stride,
                        dilation,          narrow(axis.before)};
    problem.fits = problem.fits && is_small((outputs + 256) * stride + taps * dilation) &&
                   is_small(i64(stride) * geometry.x.along[a]);
  }
  if (windows.rank < batch_below && has_near_images) {
    geometry.axes[windows.rank].inputs = geometry.axes[windows.rank].outputs =
        i32(std::exchange(problem.images, 1));
    for (Steps* steps : {&geometry.x, &geometry.residual, &geometry.result})
      steps->along[windows.rank] = i32(steps->image);
  }
  return problem;
}

inline i64 round_up(i64 size, i64 multiple) { return divide_up(size, multiple) * multiple; }

// The length of each part, if `size` is cut evenly into parts of `most` or less.
inline i64 even_part(i64 size, i64 most) { return divide_up(size, divide_up(size, most)); }

// The inputs from the first tap of an output to the last tap of the one `outputs - 1` further on.
inline i64 reach_of(const Axis& axis, i64 outputs) {
  return (outputs - 1) * axis.stride + i64(axis.taps - 1) * axis.dilation + 1;
}

// As a double, which a product of sizes cannot overflow.
inline double taps_of(const Geometry& geometry) {
  return double(geometry.axes[0].taps) * geometry.axes[1].taps * geometry.axes[2].taps;
}

inline bool has_fastest_channels(const Steps& steps) {
  return steps.channel != 0 &&
         (steps.along[0] == 0 || std::abs(steps.channel) < std::abs(steps.along[0]));
}

// Whether array k starts on a multiple of `elements`, and so do its steps, but for one that is 1.
inline bool has_vectors(const Call& call, int k, const Steps& steps, bool of_channels,
                        int elements) {
  const Argument& array = array_of(call, k);
  const i64 others = steps.image | (of_channels ? steps.along[0] : steps.channel) | steps.along[1] |
                     steps.along[2];
  return !array.given || ((of_channels ? steps.channel : steps.along[0]) == 1 &&
                          VectorLength(call, array.view).divides(others).allows(elements));
}
