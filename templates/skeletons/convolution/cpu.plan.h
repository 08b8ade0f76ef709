// Chooses the lanes, the box and the slab of cpu.j2's kernel. Only the sizes of tasks depend on the
// number of threads, and the order of an output's terms does not depend on those.

inline bool has_near_channels(const Steps& steps) {
  return is_nearer(steps.channel, steps.along[0] ? steps.along[0] : steps.along[1]);
}

class CpuTiling {
 public:
  CpuTiling(const Call& call, const Geometry& geometry, const Axis* axes, int lanes)
      : geometry_(geometry),
        lanes_(lanes),
        element_(size_of(acc_of(call.dtype))),
        width_(simd_bytes(call) / element_),
        x_is_across_(has_near_channels(geometry.steps[0])),
        result_is_across_(has_near_channels(geometry.steps[first_output(call)])) {
    for (int a = 0; a < BOX_AXES; ++a) {
      halo_[a].axis = axes[a];
      taps_ *= axes[a].taps;
      resize(a, axes[a].outputs);
    }
    fit();
  }

  // The cycles for one output of one group, roughly.
  double cost() const {
    const double channels = geometry_.channels, filters = double(geometry_.filters.size);
    const double terms = channels * taps_, inputs = channels * slots() / positions();
    const HaloAxis& row = halo_[0];
    const auto transposing = [](double side) { return side < 4 ? 1.2 : 0.4; };
    double cost = terms * filters * (is_across() ? 0.5 : 0.1) / positions();
    if (lanes_ == LANES_ARE_POSITIONS) {
      // In the order of channels-last weights, each term is in another cache line of the halo.
      const bool jumps = channels_ > 32 && taps_ > 1 && has_near_channels(geometry_.steps[1]);
      const double each = std::max((jumps ? 0.7 : 0.52) * filters + 0.3, 1.0);
      cost += (terms + 4) * each * vectors() / positions();
      cost += filters * (0.1 + 4.0 / row.outputs) + inputs * 4 / row.length;
    } else if (lanes_ == LANES_ARE_FILTERS) {
      const i64 vectors = divide_up(geometry_.filters.size, width_);
      cost += (terms + 4) * (0.5 * vectors + 0.25 * (vectors % 2));
    } else {
      cost += (terms + 4) * 0.7 * divide_up(groups_, width_) / groups_;
    }
    if (!x_is_across_ && row.spacing > 1)
      cost += inputs * (row.spacing == 2 && lanes_ != LANES_ARE_GROUPS ? 0.4 : 1.5);
    else if (lanes_ != LANES_ARE_FILTERS && x_is_across_ != is_across())
      cost += inputs * transposing(std::min<double>(channels * groups_, row.length));
    if (result_is_across_ != is_across())
      cost += filters * transposing(std::min<double>(filters * groups_, row.outputs));
    return cost;
  }

  // Shrinks the box or the slab until each thread has work. Returns the number of tasks.
  double share_out(i64 processors, CpuLayout& layout) {
    const auto work = [&] {
      return positions() * groups_ * filters_ * (double(geometry_.channels) * taps_ + 32);
    };
    const auto is_enough = [&](double tasks) {
      return tasks >= 4 * processors || i64(tasks) % processors == 0;
    };
    while (!is_enough(boxes() * slabs()) && work() > 2 * CpuDivider::kLeastWork) {
      if (groups_ > 16)
        groups_ = round_up(groups_ / 2, 16);
      else if (groups_ == 1 && filters_ > filter_unit() && filters_ * taps_ * 3 > positions())
        filters_ = round_up(filters_ / 2, filter_unit());
      else if (!shrink(false))
        break;
    }
    const i64 wanted = is_enough(boxes()) ? 1 : divide_up(4 * processors, i64(boxes()));
    const i64 least = i64(CpuDivider::kLeastWork / work()) + 1;
    layout.slabs = i32(slabs());
    layout.slabs_in_task = i32(std::min(std::max(slabs() / wanted, least), slabs()));
    layout.tasks_in_box = extent_of(divide_up(slabs(), layout.slabs_in_task));
    layout.slabs_in_group = extent_of(divide_up(geometry_.filters.size, filters_));
    layout.groups = i32(groups_), layout.filters = i32(filters_), layout.channels = i32(channels_);
    lay_out(layout);
    return boxes() * layout.tasks_in_box.size;
  }

 private:
  bool is_across() const { return lanes_ != LANES_ARE_POSITIONS; }

  double product_of(i32 HaloAxis::* factor) const {
    double product = 1;
    for (const HaloAxis& halo : halo_) product *= halo.*factor;
    return product;
  }

  double positions() const { return product_of(&HaloAxis::outputs); }
  double slots() const { return product_of(&HaloAxis::length) * product_of(&HaloAxis::pieces); }

  double boxes() const {
    double boxes = 1;
    for (const HaloAxis& halo : halo_) boxes *= double(halo.boxes.size);
    return boxes;
  }

  i64 slabs() const {
    return divide_up(geometry_.groups, groups_) * divide_up(geometry_.filters.size, filters_);
  }

  i64 filter_unit() const { return !is_across() ? CPU_MR : width_ > 8 ? 64 : 16; }

  // The accumulators of one filter.
  double sums() const {
    return is_across() ? positions() + 1 : product_of(&HaloAxis::length) + CPU_SLACK;
  }

  // How many vectors cover the box's outputs, if the first few axes are covered with their gaps.
  double vectors() const {
    double least = positions(), outer = positions();
    i64 reach = 1, step = 1;
    for (const HaloAxis& halo : halo_) {
      reach += (halo.outputs - 1) * step, step *= halo.length, outer /= halo.outputs;
      least = std::min(least, divide_up(reach, width_) * outer);
    }
    return double(round_up(i64(least), geometry_.filters.size < 4 || width_ > 8 ? 4 : 2));
  }

  void resize(int a, i64 outputs) {
    HaloAxis& halo = halo_[a];
    const Axis& axis = halo.axis;
    const i32 common = std::gcd(axis.stride, axis.dilation);
    halo.boxes.size = divide_up(axis.outputs, outputs);
    halo.outputs = i32(outputs), halo.spacing = axis.stride;
    halo.pieces = std::min(axis.taps, axis.stride / common), halo.shift = axis.dilation / common;
    halo.length = halo.outputs + (axis.taps - 1) / halo.pieces * halo.shift;
    if (i64(halo.pieces) * halo.length > axis.taps * outputs)
      halo.pieces = axis.taps, halo.length = halo.outputs;
    // Only vectors of positions need neighbouring outputs to have neighbouring slots.
    if (is_across() && reach_of(axis, outputs) <= i64(halo.pieces) * halo.length) {
      halo.pieces = halo.spacing = 1;
      halo.length = i32(reach_of(axis, outputs)), halo.shift = axis.dilation;
    }
  }

  // Makes the box smaller, if it can be. An axis whose windows do not overlap has nothing to lose,
  // and rows are better long.
  bool shrink(bool halves) {
    int best = 0;
    double most = halo_[0].outputs / (x_is_across_ && is_across() ? 4.0 : 16.0);
    for (int a = 1; a < BOX_AXES; ++a) {
      const Axis& axis = halo_[a].axis;
      const double size = reach_of(axis, 1) <= axis.stride ? double(kMost) : halo_[a].outputs;
      if (halo_[a].outputs > 1 && size >= most) best = a, most = size;
    }
    const HaloAxis& halo = halo_[best];
    if (halo.outputs == 1) return false;
    const i64 boxes = halo.boxes.size;
    i64 outputs = divide_up(halo.axis.outputs, boxes + (halves ? boxes : boxes / 4 + 1));
    if (best == 0 && !is_across() && round_up(outputs, 16) < halo.outputs)
      outputs = round_up(outputs, 16);
    resize(best, std::min<i64>(outputs, halo.outputs - 1));
    return true;
  }

  // Finds the largest box that leaves room for a useful slab, and then the largest slab.
  void fit() {
    const i64 all_channels = geometry_.channels, all_filters = geometry_.filters.size;
    const i64 halo_room = CPU_HALO_BYTES / element_, box_room = CPU_BOX_BYTES / element_;
    // With channels last, memory is fastest in long runs of them. That matters more than the box's
    // size if there is little arithmetic.
    const i64 run = !x_is_across_ || all_filters * taps_ > 256 ? 32 : taps_ > 9 ? 64 : 256;
    const bool takes_runs = lanes_ == LANES_ARE_GROUPS || (x_is_across_ && all_filters <= 64);
    const i64 least = std::clamp<i64>(CPU_MAX_TERMS / 2 / taps_, 1, run);
    channels_ = std::min(all_channels, least);
    groups_ = lanes_ == LANES_ARE_GROUPS ? std::max<i64>(least / 16 * 16, 16)
              : takes_runs ? std::max<i64>(least / std::max(all_channels, all_filters), 1)
                           : 1;
    groups_ = std::min<i64>(groups_, geometry_.groups);
    filters_ =
        std::min<i64>(all_filters, result_is_across_ && all_channels * taps_ <= 64 ? 256 : 64);
    for (;;) {
      const double excess =
          std::max({slots() * groups_ * channels_ / halo_room,
                    sums() * groups_ * filters_ / box_room, positions() / CPU_MAX_POSITIONS});
      if (excess <= 1 || !shrink(excess > 2)) break;
    }
    const auto fitting = [](i64 all, double room, i64 least, i64 unit) {
      const i64 most = std::max(i64(room), least);
      if (all <= most) return all;
      return most < unit ? most : round_up(even_part(all, most / unit * unit), unit);
    };
    const double channel_room = std::min<double>(halo_room / slots(), CPU_MAX_TERMS / taps_);
    channels_ = fitting(all_channels, channel_room, channels_, 16);
    // Unless the halo has all channels, each slab fills it again.
    const double filter_room = (channels_ < all_channels ? 2 : 1) * box_room / sums();
    filters_ = fitting(all_filters, filter_room, filters_, filter_unit());
    // Groups share nothing, so more of them only spread the overheads, and L1 is better than L2.
    const double room = std::min(channel_room, filter_room / all_filters * all_channels);
    groups_ = channels_ < all_channels || filters_ < all_filters
                  ? 1
                  : fitting(geometry_.groups, room / all_channels / (x_is_across_ ? 1 : 8), groups_,
                            lanes_ == LANES_ARE_GROUPS ? 16 : 1);
  }

  void lay_out(CpuLayout& layout) {
    i32 slots = 1;
    for (HaloAxis& halo : halo_) {
      halo.boxes = extent_of(halo.boxes.size);
      halo.step = slots, slots *= halo.length;
      halo.output_step = halo.step * (halo.outputs > 1 ? halo.axis.stride / halo.spacing : 1);
    }
    for (HaloAxis& halo : halo_) halo.piece_step = slots, slots *= halo.pieces;
    std::copy_n(halo_, BOX_AXES, layout.halo);
    // An odd number of cache lines spreads rows over the cache's sets.
    const auto padded = [](i64 size) { return i32(size % 128 ? size : size + 16); };
    const i32 channels = i32(groups_ * channels_);
    const bool has_near_channels = lanes_ == LANES_ARE_GROUPS || (is_across() && x_is_across_);
    layout.lanes = lanes_;
    layout.slot_pitch = has_near_channels ? channels : 1;
    layout.channel_pitch = has_near_channels ? 1 : padded(round_up(slots, slots < 64 ? 2 : 16));
    layout.halo_size = channels * (has_near_channels ? slots : layout.channel_pitch) + CPU_SLACK;
    layout.filter_pitch = padded(round_up(i64(sums()), 16));
  }

  const Geometry& geometry_;
  const int lanes_, element_, width_;
  const bool x_is_across_, result_is_across_;  // the channels are their nearest axis
  HaloAxis halo_[BOX_AXES];
  i64 taps_ = 1, groups_, channels_, filters_;
};

// Leaves out the taps that see only padding, if they are many, and gives CpuLayout's first_weight.
inline i32 trim_taps(const Windows& windows, Axis* axes) {
  Axis trimmed[AXES];
  i64 taps = 1, first_weight = 0;
  for (int a = 0; a < AXES; ++a) {
    Axis& axis = trimmed[a] = axes[a];
    const i64 lead = std::max<i64>(axis.before - i64(axis.outputs - 1) * axis.stride, 0);
    const i32 first = i32(std::min<i64>(divide_up(lead, axis.dilation), axis.taps - 1));
    const i64 end = divide_up(axis.before + axis.inputs, axis.dilation);
    taps *= axis.taps = i32(std::clamp<i64>(end, first + 1, axis.taps)) - first;
    axis.before -= first * axis.dilation;
    first_weight += first * windows.axes[a].weight_step;
  }
  const i64 all = count_taps(windows), channels = windows.channels.size;
  const i64 step = windows.weight_channel_step;
  const bool is_dense = has_even_taps(windows, 1) ? channels == 1 || step == all
                                                  : has_even_taps(windows, channels) && step == 1;
  if (!is_dense || 4 * taps > 3 * all) return -1;
  std::copy_n(trimmed, AXES, axes);
  return i32(first_weight);
}

inline bool run_on_cpu(Call& call, const Convolution& convolution) {
  CpuLayout layout;
  const i64 images = describe(call, convolution, AXES, layout), size_k = layout.fallback.size_k;
  if (!images || !is_small(images) || count_taps(convolution.windows) > CPU_MAX_TAPS ||
      size_k > 16 * longest_sum(call))
    return false;
  const Geometry& geometry = layout.geometry;
  Axis axes[BOX_AXES];
  *std::copy_n(geometry.axes, AXES, axes) = {i32(images), i32(images), 1, 1, 1, 0};
  layout.first_weight = trim_taps(convolution.windows, axes);
  // A few outputs would not repay packing the weights, which the GEMM's dot products read in place.
  double outputs = 1;
  for (const Axis& axis : axes) outputs *= axis.outputs;
  if (outputs <= 4 && geometry.channels >= 64 && layout.first_weight < 0) return false;
  // Nor would a few filters of one tap repay transposing x.
  if (geometry.filters.size < 4 && size_k == geometry.channels && size_k >= 64 &&
      has_near_channels(geometry.steps[0]))
    return false;

  const bool is_depthwise = geometry.channels == 1 && geometry.filters.size == 1;
  CpuTiling across(call, geometry, axes, is_depthwise ? LANES_ARE_GROUPS : LANES_ARE_FILTERS);
  CpuTiling along(call, geometry, axes, LANES_ARE_POSITIONS);
  CpuTiling& best = across.cost() <= along.cost() ? across : along;
  const double tasks = best.share_out(call.device_info().processors, layout);
  if (tasks >= 0x1p31) return false;
  call.launch_blocks("direct", i64(tasks), 1, layout);
  return true;
}
