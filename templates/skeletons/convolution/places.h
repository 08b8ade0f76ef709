// Positions among a convolution's inputs and outputs.

struct Place {
  int at[AXES];
};

// The slowest axis takes what is left of the index.
FUNCTION Place place_in(PARAMETER Extent* extents, u32 index) {
  Place place;
  UNROLL for (int a = 0; a < AXES - 1; ++a)
    place.at[a] = fast_divmod(index, extents[a]);
  place.at[AXES - 1] = int(index);
  return place;
}

FUNCTION bool is_below(int index, int size) { return u32(index) < u32(size); }

FUNCTION int clamp(int index, int most) { return min(max(index, 0), most); }

// The input at a tap of an output's window.
FUNCTION int input_at(PARAMETER Axis& axis, int output, int tap = 0) {
  return output * axis.stride - axis.before + tap * axis.dilation;
}

FUNCTION i64 offset_of(PARAMETER Steps& steps, i64 image, int channel, Place place) {
  i64 offset = image * steps.image + channel * steps.channel;
  UNROLL for (int a = 0; a < AXES; ++a)
    offset = kw::stepped(offset, place.at[a], steps.along[a]);
  return offset;
}
