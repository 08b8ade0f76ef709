// The second path of the direct kernels, for the sums that are not finite.

// Adds one output's terms to `start`. Its filter has `channels` channels of x, from `first_channel`
// on.
FUNCTION acc careful_sum(acc start, Arrays arrays, PARAMETER Geometry& geometry, i64 image,
                         int filter, int first_channel, int channels, Place output) {
  Wide<acc> sum = wide(start);
  Place tap = {};
  NO_UNROLL while (tap.at[AXES - 1] < geometry.axes[AXES - 1].taps) {
    Place input;
    bool inside = true;
    UNROLL for (int a = 0; a < AXES; ++a) {
      input.at[a] =
          first_input(geometry.axes[a], output.at[a]) + tap.at[a] * geometry.axes[a].dilation;
      inside &= is_below(input.at[a], geometry.axes[a].inputs);
    }
    NO_UNROLL for (int channel = 0; channel < channels; ++channel) {
      const acc value =
          inside ? acc(arrays.x[offset_of(geometry.x, image, first_channel + channel, input)])
                 : acc(0);
      sum = sum + wide(value) *
                      wide(acc(arrays.weight[offset_of(geometry.weight, filter, channel, tap)]));
    }
    ++tap.at[0];
    UNROLL for (int a = 1; a < AXES; ++a) {
      if (tap.at[a - 1] == geometry.axes[a - 1].taps) tap.at[a - 1] = 0, ++tap.at[a];
    }
  }
  return narrowed(sum);
}
