// Positions among a convolution's inputs and outputs.

struct Place {
  int at[AXES];
};

FUNCTION Place operator+(Place a, Place b) {
  UNROLL for (int axis = 0; axis < AXES; ++axis)
    a.at[axis] += b.at[axis];
  return a;
}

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

// The input at the first tap of an output's window.
FUNCTION int first_input(PARAMETER Axis& axis, int output) {
  return output * axis.stride - axis.before;
}

FUNCTION i64 offset_of(PARAMETER Steps& steps, i64 image, int channel, Place place) {
  i64 offset = image * steps.image + channel * steps.channel;
  UNROLL for (int a = 0; a < AXES; ++a)
    offset += i64(place.at[a]) * steps.along[a];
  return offset;
}
