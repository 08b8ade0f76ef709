// Launches cpu.j2's kernel.

// Its steps are in vectors of the halo, of which one slot along this axis has `pitch`.
inline HaloAxis halo_along(const Axis& axis, i64 outputs, i64 pitch) {
  const i64 whole = reach_of(axis, outputs);
  const i32 count = i32(outputs), slot = i32(pitch);
  if (whole > axis.taps * outputs)
    return {count, axis.taps, count, axis.stride, count * slot, slot};
  return {count, 1, i32(whole), 1, axis.dilation * slot, axis.stride * slot};
}

inline bool run_depthwise_on_cpu(Call& call, const Convolution& convolution) {
  CpuLayout layout;
  const i64 images = describe(call, convolution, AXES, layout);
  const Axis* axes = layout.geometry.axes;
  static_assert(CPU_TAPS * CPU_STRIP <= CPU_HALO, "the smallest box has to fit");
  if (!images || layout.fallback.size_k > CPU_TAPS) return false;

  layout.slabs = extent_of(divide_up(convolution.groups * convolution.filters, CPU_LANES));
  i64 box[AXES], tasks;
  for (int a = 0; a < AXES; ++a) box[a] = even_part(axes[a].outputs, CPU_BOX_COLUMNS);
  // The box shrinks until its halo fits and, unless it is small already, each thread has some.
  for (;;) {
    box[0] = round_up(box[0], CPU_STRIP);
    tasks = images * layout.slabs.size;
    i64 vectors = 1;
    for (int a = 0; a < AXES; ++a) {
      layout.halo[a] = halo_along(axes[a], box[a], std::min<i64>(vectors, CPU_HALO));
      layout.boxes[a] = extent_of(divide_up(axes[a].outputs, box[a]));
      vectors *= layout.halo[a].pieces * layout.halo[a].length;
      tasks *= layout.boxes[a].size;
    }
    const bool is_shared_out =
        tasks >= 4 * call.device_info().processors || box[0] * box[1] * box[2] <= 512;
    if (vectors <= CPU_HALO && is_shared_out) break;
    // An axis with one tap has no overlap to lose, and rows are better long.
    const int outer = box[2] > 1 && (axes[2].taps == 1 || box[2] >= box[1]) ? 2 : 1;
    const bool cuts_rows =
        box[0] > CPU_STRIP * box[outer] && (axes[outer].taps > 1 || box[outer] == 1);
    i64& cut = box[cuts_rows ? 0 : outer];
    cut = divide_up(cut, 2);
  }
  if (tasks >> 31) return false;
  call.launch_blocks("depthwise", tasks, 1, layout);
  return true;
}
