// Copies the input of a box into its halo.

// Copies a block of `count` channels, with `extent` slots along each axis that are all inside x.
FUNCTION void copy_block(const CpuLayout& layout, const T* from, const int* extent, int count,
                         acc* to) {
  const Steps& steps = layout.geometry.steps[0];
  const HaloAxis* halo = layout.halo;
  const int pitch = layout.slot_pitch, row_pitch = halo[1].step * pitch;
  const i64 step = step_of(steps, 0) * halo[0].spacing,
            row_step = step_of(steps, 1) * halo[1].spacing;
  const bool joins_rows = row_step == extent[0] * step && halo[1].step == extent[0];
  const int columns = joins_rows ? extent[0] * extent[1] : extent[0],
            rows = joins_rows ? 1 : extent[1];
  const bool by_channels = layout.channel_pitch > 1 &&
                           (count == 1 || (rows >= 4 && !is_nearer(steps.channel, steps.along[0])));
  for (int image = 0; image < extent[3]; ++image) {
    for (int plane = 0; plane < extent[2]; ++plane) {
      const T* const source =
          from + image * steps.image + plane * step_of(steps, 2) * halo[2].spacing;
      acc* const target = to + (image * halo[3].step + plane * halo[2].step) * pitch;
      for (int i = 0; i < (by_channels ? count : rows); ++i) {
        if (by_channels)
          copy_matrix(MatrixView<T>{source + i * steps.channel, row_step, step, rows, columns},
                      target + i * layout.channel_pitch, row_pitch);
        else if (layout.channel_pitch > 1)
          copy_matrix(MatrixView<T>{source + i * row_step, steps.channel, step, count, columns},
                      target + i * row_pitch, layout.channel_pitch);
        else
          copy_matrix(MatrixView<T>{source + i * row_step, step, steps.channel, columns, count},
                      target + i * row_pitch, pitch);
      }
    }
  }
}

// Clears a piece outside a block, in a halo whose channels are its fastest axis.
FUNCTION void clear_padding(const CpuLayout& layout, acc* piece, const int* begin,
                            const int* extent) {
  const HaloAxis* halo = layout.halo;
  const int pitch = layout.slot_pitch, length = halo[0].length;
  const auto clear = [&](int first, int end) {
    if (first < end)
      __builtin_memset(piece + first * pitch, 0, (end - first) * pitch * sizeof(acc));
  };
  int done = 0;
  for (int image = 0; image < extent[3] && extent[0] > 0; ++image) {
    for (int plane = begin[2]; plane < begin[2] + extent[2]; ++plane) {
      for (int row = begin[1]; row < begin[1] + extent[1]; ++row) {
        const int first = image * halo[3].step + plane * halo[2].step + row * length + begin[0];
        clear(done, first), done = first + extent[0];
      }
    }
  }
  clear(done, halo[0].piece_step);
}

// The padding is the same for all channels, so it is cleared only the first time.
__attribute__((noinline)) void fill_halo(const Box& box, const T* x, int count, bool is_first) {
  const CpuLayout& layout = box.layout;
  acc* const slots = box.scratch.halo;
  // Idle lanes read the rest too, and subnormal leftovers there would slow them.
  const bool clears_all = layout.channel_pitch > 1 || count < layout.slot_pitch || count < 16;
  if (is_first && clears_all) __builtin_memset(slots, 0, layout.halo_size * sizeof(acc));
  for (int piece[BOX_AXES] = {}; piece[AXES] == 0;) {
    int begin[BOX_AXES], extent[BOX_AXES], start_of_piece = 0, slot = 0;
    i64 offset = 0;
    bool exists = true;
    for (int a = 0; a < BOX_AXES; ++a) {
      const HaloAxis& halo = layout.halo[a];
      const int start = input_at(halo.axis, box.corner[a], piece[a]), spacing = halo.spacing;
      const auto slots_before = [&](int distance) {
        return distance <= 0 ? 0 : kw::min((distance + spacing - 1) / spacing, halo.length);
      };
      begin[a] = slots_before(-start),
      extent[a] = slots_before(halo.axis.inputs - start) - begin[a];
      exists &= extent[a] > 0;
      start_of_piece += piece[a] * halo.piece_step, slot += begin[a] * halo.step;
      offset += (start + i64(begin[a]) * spacing) * step_of(layout.geometry.steps[0], a);
    }
    if (is_first && !clears_all)
      clear_padding(layout, slots + start_of_piece * layout.slot_pitch, begin, extent);
    if (exists)
      copy_block(layout, x + offset, extent, count,
                 slots + (start_of_piece + slot) * layout.slot_pitch);
    for (int a = 0; ++piece[a] == layout.halo[a].pieces && a < AXES; ++a) piece[a] = 0;
  }
}
