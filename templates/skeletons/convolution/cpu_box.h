// The box of outputs that a task of the CPU's direct kernel makes, and its scratch memory.

enum { PIECE = 256 };  // the most terms that are added up in registers

struct Scratch {
  alignas(64) acc halo[4 * CPU_HALO_BYTES / sizeof(acc)];
  alignas(64) acc sums[4 * CPU_BOX_BYTES / sizeof(acc)], results[4 * CPU_BOX_BYTES / sizeof(acc)];
  alignas(64) acc weights[PIECE * kw::CPU_NR<acc>];
  i64 weight_terms[CPU_MAX_TERMS];
  int halo_terms[CPU_MAX_TERMS], positions[CPU_MAX_POSITIONS + 4];
};
static_assert(sizeof(Scratch) <= KW_SCRATCH_BYTES);

FUNCTION bool is_nearer(i64 step, i64 other) {
  return u64(kw::abs(step)) - 1 < u64(kw::abs(other)) - 1;
}
FUNCTION i64 step_of(const Steps& steps, int a) { return a < AXES ? steps.along[a] : steps.image; }

struct Box {
  const CpuLayout& layout;
  Scratch& scratch;
  int corner[BOX_AXES], size[BOX_AXES], positions;

  FUNCTION bool has_position_lanes() const { return layout.lanes == LANES_ARE_POSITIONS; }

  // From one line of accumulators to the next. It has room for the last group's whole vectors.
  FUNCTION int sum_pitch() const {
    constexpr int COUNT = Simd<acc>::COUNT;
    const int spilt = layout.lanes == LANES_ARE_FILTERS ? -layout.filters & (COUNT - 1) : 0;
    const int pitch = (layout.groups * layout.filters + spilt + COUNT - 1) & -COUNT;
    return has_position_lanes() ? layout.filter_pitch : pitch % 128 ? pitch : pitch + 16;
  }

  // Calls `visit` with the offset in the halo of each row of outputs, and the number of its first.
  template <class Visit>
  FUNCTION void each_row(Visit visit) const {
    const HaloAxis* halo = layout.halo;
    for (int image = 0, first = 0; image < size[3]; ++image)
      for (int plane = 0; plane < size[2]; ++plane)
        for (int row = 0; row < size[1]; ++row, first += size[0])
          visit(
              image * halo[3].output_step + plane * halo[2].output_step + row * halo[1].output_step,
              first);
  }

  // The place, and in `image` the image, of one of the box's outputs.
  FUNCTION Place place_of(int position, i64& image) const {
    Place place;
    for (int a = 0; a < AXES; ++a)
      place.at[a] = corner[a] + position % size[a], position /= size[a];
    image = corner[AXES] + position;
    return place;
  }
};
