// Launches a norm's passes, going across the channels or along the positions as x lies in memory.

#include "normalization/_channels/layout.h"

class NormPlan {
 public:
  // `group` neighbouring channels share statistics, and with `over_batch` all samples do.
  NormPlan(Call& call, i64 group, bool over_batch) : call_(call) {
    const View &x = call.array("x"), &y = call.array("y");
    const auto axis = [&](int i) {
      return Loop<TRACKS>::Axis{x.shape[i], {{x.strides[i], y.strides[i]}}};
    };
    if (over_batch) positions_.add(axis(0));
    for (int i = 2; i < x.shape.size(); ++i) positions_.add(axis(i));
    positions_.simplify(X);

    samples_ = over_batch ? 1 : x.shape[0];
    layout_.channels = x.shape[1];
    layout_.group = extent_of(group);
    layout_.groups = extent_of(layout_.channels / group);
    layout_.sets = samples_ * layout_.groups.size;
    Loop<TRACKS> set = positions_;
    set.add({group, {{x.strides[1], y.strides[1], 1}}});
    set.simplify(X);
    set.fill(layout_.set);
    layout_.sample_step = samples_ > 1 ? axis(0).step : Offsets<TRACKS>{};
    layout_.channel_step = layout_.channels > 1 ? axis(1).step : Offsets<TRACKS>{};
    layout_.weight_step = step_of("weight");
    layout_.bias_step = step_of("bias");
    layout_.mean_step = over_batch ? step_of("mean") : 0;
    layout_.var_step = over_batch ? step_of("var") : 0;

    const auto& line = positions_.axes[0];
    layout_.across = layout_.channels >= (call.on_cpu() ? kFewestCpuChannels : 2) &&
                     (line.size == 1 || pace(axis(1), X) < pace(line, X));
    run_ = !call.on_cpu() && takes_vectors() ? vector() : 1;
    if (layout_.across) return;
    positions_.axes[0].size /= run_;
    for (i64& step : positions_.axes[0].step.of) step *= run_;
  }

  // Finds each set's statistics, and writes y.
  void normalise() {
    // The workspace has a record for each set, and at least one for each channel of a sample.
    const i64 record = NORM_RECORD * size_of(acc_of(call_.dtype)), size = layout_.set.count;
    if (2 * (1 + layout_.group.size) * record > size * size_of(call_.dtype))
      return launch_teams("whole", divide_up(size, NORM_BATCH));

    // The merge has least to read if all blocks run at once. Failing that, they have to be short,
    // or the last ones would leave most of the device idle.
    cut(/*fewest_steps=*/8, /*most_steps=*/256);
    if (layout_.blocks > wave()) cut(/*fewest_steps=*/8, /*most_steps=*/32);
    const i64 parts = layout_.group.size * layout_.splits.size;
    workspace_ = call_.workspace(layout_.sets * (1 + parts) * record);
    launch(run_ > 1 ? "measure_vectors" : "measure", layout_.blocks);
    // Its team may have to read the set again.
    launch_teams("merge", std::max(divide_up(parts, 4), size / 256));
    apply();
  }

  // Writes y.
  void apply() {
    cut(/*fewest_steps=*/4, /*most_steps=*/12);
    launch(run_ > 1 ? "apply_vectors" : "apply", layout_.blocks);
  }

 private:
  static constexpr i64 kFewestCpuChannels = 8;

  i64 wave() const { return NORM_RESIDENT * call_.device_info().processors; }
  int vector() const { return 16 / size_of(call_.dtype); }

  i64 step_of(const char* name) const {
    const Argument& argument = call_.argument(name);
    return argument.given ? argument.view.strides[0] : 0;
  }

  bool takes_vectors() const {
    const Loop<TRACKS>::Axis channels = {layout_.channels, layout_.channel_step};
    Loop<TRACKS> others = positions_;
    const auto line = layout_.across ? channels : others.take(0);
    if (!layout_.across) others.add(channels);
    others.add({samples_, layout_.sample_step});
    return line.size % vector() == 0 &&
           has_aligned_lines(call_, call_.array("x"), X, line, others, vector()) &&
           has_aligned_lines(call_, call_.array("y"), Y, line, others, vector());
  }

  // What group_reduce() can take: a power of two up to a warp, or the block.
  int team_of(i64 threads) const {
    const int warp = call_.device_info().warp;
    return threads >= NORM_THREADS / 2 ? int(NORM_THREADS) : power_up_to(threads, warp);
  }

  // Chooses the tiles and splits.
  void cut(i64 fewest_steps, i64 most_steps) {
    if (call_.on_cpu())
      cut_tasks();
    else
      cut_tiles(fewest_steps);
    layout_.tiles = extent_of(divide_up(layout_.channels, layout_.tile_channels));
    if (!call_.on_cpu()) {
      const i64 splits = std::max<i64>(wave() / (samples_ * layout_.tiles.size), 1);
      const i64 steps = divide_up(positions_.count(), splits * layout_.team);
      cut_marches(std::clamp(steps, fewest_steps, most_steps));
    }
    layout_.splits = extent_of(divide_up(layout_.starts.count, layout_.team));
    layout_.blocks = samples_ * layout_.tiles.size * layout_.splits.size;
  }

  // A team marches abreast along the fastest axis, or if that is short, side by side along another.
  void cut_marches(i64 steps) {
    Loop<TRACKS> others = positions_, starts;
    int best = 0;
    const auto length = [&](int i) { return others.axes[i].size / (i == 0 ? layout_.team : 1); };
    for (int i = 1; i < others.rank; ++i)
      if (length(best) < std::min(steps, length(i))) best = i;
    auto marched = others.take(best);
    marched.step.of[COUNTED] = 1;
    const auto times = [&](i64 factor) {
      return Offsets<TRACKS>{{marched.step.of[X] * factor, marched.step.of[Y] * factor, factor}};
    };
    const i64 abreast = best == 0 ? layout_.team : 1;
    const i64 marches = divide_up(marched.size, steps * abreast);
    layout_.steps = i32(divide_up(marched.size, std::max<i64>(marches, 1) * abreast));
    layout_.step = times(abreast);
    layout_.march_size = marched.size;
    starts.add(best == 0 ? Loop<TRACKS>::Axis{abreast, marched.step} : others.take(0));
    starts.add({marches, times(abreast * layout_.steps)});
    while (others.rank) starts.add(others.take(0));
    starts.fill(layout_.starts);
  }

  void cut_tiles(i64 fewest_steps) {
    if (!layout_.across) {
      layout_.team = team_of(positions_.count() / fewest_steps);
      layout_.tile_channels = NORM_THREADS / layout_.team;
      return;
    }
    // A tile that divides the channels leaves no thread idle, but has to span a cache line.
    const i64 runs = layout_.channels / run_, divisor = runs & -runs;
    const int teams =
        power_up_to(divisor * run_ * size_of(call_.dtype) >= 128 ? divisor : runs, 32);
    layout_.team = NORM_THREADS / teams;
    layout_.tile_channels = teams * run_;
  }

  void cut_tasks() {
    constexpr i64 kTaskElements = 1 << 14;
    positions_.fill(layout_.starts);
    layout_.team = layout_.across ? kTaskElements / NORM_TILE : i64{NORM_SPAN};
    const i64 positions = std::clamp<i64>(positions_.count(), 1, layout_.team);
    layout_.tile_channels = i32(std::min<i64>(kTaskElements / positions, NORM_TILE));
  }

  void launch_teams(const char* kernel, i64 threads) {
    layout_.team = call_.on_cpu() ? 1 : team_of(threads);
    launch(kernel, divide_up(layout_.sets, NORM_THREADS / layout_.team));
  }

  void launch(const char* kernel, i64 blocks) {
    call_.launch_blocks(kernel, blocks, call_.on_cpu() ? 1 : NORM_THREADS, layout_, &workspace_);
  }

  Call& call_;
  Loop<TRACKS> positions_;  // in runs
  NormLayout layout_;
  Buffer workspace_ = {};
  i64 samples_;
  int run_;  // elements
};
