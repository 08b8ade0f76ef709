// Launches the kernels of pairs.j2: a sweep over all pairs, or with a cutoff the cells and their
// list.
#pragma once

#include "pairs/grid.h"

namespace kw {

// The constants that pairs.j2 passes to tell_plan. A role is a parameter's index, or -1 if the op
// lacks it.
struct PairRoles {
  int passes, words, sums, stored;
  int box, cutoff, exclusions, neighbours, skin, with_energy;
};

template <class A>
class PairPlan {
 public:
  PairPlan(Call& call, const PairRoles& roles)
      : call_(call), roles_(roles), atoms_(array_of(call, 0).view.shape[0]) {
    const i64 exclusions = given(roles.exclusions) ? given(roles.exclusions)->view.shape[0] : 0;
    call.require(atoms_ <= 1 << 28 && exclusions <= 1 << 28,
                 "takes at most 2^28 atoms and as many exclusions");
    call.require(atoms_ > 0 || exclusions == 0, "has exclusions, but no atoms");
    layout_.atoms = i32(atoms_);
    layout_.exclusions = i32(exclusions);
    layout_.with_energy = roles.with_energy < 0 || given(roles.with_energy)->integer;
    for (int k = 0; k < call.op.arrays.count; ++k) {
      const Argument& array = array_of(call, k);
      for (int axis = 0; array.given && axis < array.view.strides.size(); ++axis)
        layout_.strides[k][axis] = array.view.strides[axis];
    }
    // Each atom's energy, the totals of those, what passes leave for later ones, and the records.
    layout_.totals_at = divide_up(atoms_, 32) * 32;
    layout_.records_at = layout_.totals_at + MOST_TOTALS + roles.stored * layout_.totals_at;
  }

  void run() {
    call_.require(given(roles_.cutoff) || atoms_ <= 1 << (32 - MOST_OWN_BITS),
                  "needs a cutoff for more than 2^26 atoms");
    call_.require(given(roles_.cutoff) || !given(roles_.box), "a box needs a cutoff");
    if (given(roles_.cutoff))
      near_pairs();
    else
      suits_rings() ? mutual_pairs() : all_pairs();
    if (layout_.with_energy || atoms_ == 0) total();
  }

 private:
  static constexpr int kMeetingsForEachProcessor = 64;  // in a launch. Each leaves about 5 KB

  const Argument* given(int role) const {
    return role >= 0 && call_.arguments[role].given ? &call_.arguments[role] : nullptr;
  }

  void allocate(int words_for_each_atom) {
    if (words_for_each_atom > 0 || roles_.stored > 0 || layout_.with_energy)
      work_ = call_.workspace((layout_.records_at + words_for_each_atom * atoms_) * sizeof(A));
  }

  void launch(const char* name, i64 blocks, int gpu_threads) {
    KernelArguments list;
    list.add(work_);
    list.add(list_);
    list.add(call_.fault_record());
    call_.add_operands(list);
    list.add(layout_);
    layout_.blocks = i32(blocks);
    call_.launch_grids(call_.kernel(name), blocks, call_.on_cpu() ? 1 : gpu_threads,
                       layout_.first_block, list);
  }

  // Whether to use mutual.h: a gang must fit in registers, and there must be enough pairs of gangs
  // to fill the device.
  bool suits_rings() const {
    const i64 gangs = atoms_ / GANG;
    return !call_.on_cpu() && std::is_same_v<A, float> && roles_.words <= 8 && roles_.sums <= 8 &&
           call_.device_info().warp >= RING && gangs * gangs >= 12 * call_.device_info().processors;
  }

  void mutual_pairs() {
    const i64 gangs = divide_up(atoms_, GANG) | 1, padded = gangs * GANG;
    const i64 distances = gangs / 2 + 1;
    const i64 most =
        std::max<i64>(1, kMeetingsForEachProcessor * call_.device_info().processors / gangs);
    const i64 band = divide_up(distances, divide_up(distances, most));
    layout_.gangs = i32(gangs);
    layout_.partials_at = layout_.records_at;
    work_ =
        call_.workspace((layout_.partials_at + (2 * band + 1) * roles_.sums * padded) * sizeof(A));
    const i64 masks = layout_.exclusions ? band * (GANG / RING) * padded : 0;
    list_ = call_.workspace((MASKS_AT + masks) * sizeof(u32));

    const auto launch_step = [&](const char* name, int step, i64 items, int threads) {
      layout_.step = step;
      launch(name, divide_up(items, threads), threads);
    };
    for (int pass = 0; pass < roles_.passes; ++pass) {
      for (i64 first = 0; first < distances; first += band) {
        layout_.first_distance = i32(first);
        layout_.distances = i32(std::min(band, distances - first));
        if (masks || pass + first == 0) {
          launch_step("mask", 0, padded, GPU_LINE_THREADS);
          launch_step("mask", 1, std::max<i64>(atoms_, layout_.exclusions), GPU_LINE_THREADS);
        }
        launch_step("mutual", pass, layout_.distances * gangs * RING, GPU_LINE_THREADS);
        launch_step("gather", pass, padded / RING * GATHER_THREADS, GATHER_THREADS);
      }
    }
  }

  void all_pairs() {
    allocate(0);
    // The smallest thread groups that give no SM a second block.
    int& bits = layout_.group_bits;
    while (HELD << bits < 1 << MOST_OWN_BITS &&
           divide_up(atoms_, HELD << bits) > call_.device_info().processors)
      ++bits;
    const i64 blocks = divide_up(atoms_, call_.on_cpu() ? int(CPU_OWN) : HELD << bits);
    for (layout_.step = 0; layout_.step < roles_.passes; ++layout_.step)
      launch("sweep", blocks,
             call_.device_info().warp == 1 ? SMALL_SWEEP_THREADS : GPU_SWEEP_THREADS);
  }

  void near_pairs() {
    const double cutoff = given(roles_.cutoff)->real;
    const double* box = given(roles_.box) ? given(roles_.box)->triple : nullptr;
    const double skin = given(roles_.neighbours) ? given(roles_.skin)->real : 0;
    call_.require(is_length(cutoff), "cutoff must be positive and finite, even squared");
    call_.require(skin == 0 || is_length(skin), "skin must be finite, and not negative");
    for (int k = 0; box && k < 3; ++k) {
      call_.require(is_length(box[k]), "box must be positive and finite, even squared");
      call_.require(2 * cutoff <= box[k], "cutoff must be at most half of each side of box");
    }
    layout_.grid = cell_grid<A>(atoms_, box, cutoff, skin);
    layout_.parts = list_parts(atoms_, layout_.exclusions, layout_.grid.buckets, sizeof(A) / 4);
    if (atoms_ == 0) return;
    if (given(roles_.neighbours))
      adopt(given(roles_.neighbours)->view);
    else
      list_ = call_.workspace(layout_.parts.entries * sizeof(i32));
    const A* sides = layout_.grid.box;
    layout_.signature =
        list_signature({double(atoms_), double(layout_.exclusions), double(layout_.capacity),
                        sizeof(A), cutoff, skin, sides[0], sides[1], sides[2]});
    if (call_.on_cpu()) layout_.signature ^= 2;  // a GPU's list has another layout
    allocate(int(divide_up(roles_.words, 4)) * 4);

    const i64 blocks = divide_up(atoms_, GPU_LINE_THREADS);
    const i64 few = std::min<i64>(divide_up(blocks, call_.on_cpu() ? 8 : 1), MOST_SORT_BLOCKS);
    for (int turn = 0; turn < SORT_STEPS; ++turn) {
      // Workspace is cleared before anything reads it, and a kept list only if it is stale.
      const bool is_swapped = !layout_.is_kept && turn <= SORT_CLEAR;
      layout_.step = is_swapped ? SORT_CLEAR - turn : turn;
      launch("sort", layout_.step == SORT_WATCH && !call_.on_cpu() ? blocks : few,
             GPU_LINE_THREADS);
    }

    // A large block spans several rows of cells, which share their neighbours in the cache.
    const i64 share = divide_up(atoms_, 8 * call_.device_info().processors);
    layout_.slots =
        call_.on_cpu() ? i32(CPU_SLOTS) : power_up_to(std::max<i64>(share, 64), MOST_NEAR_THREADS);
    if (layout_.is_kept) launch("list", divide_up(atoms_, layout_.slots), layout_.slots);
    for (layout_.step = 0; layout_.step < roles_.passes; ++layout_.step) {
      if (layout_.step > 0) launch("restage", call_.on_cpu() ? few : blocks, GPU_LINE_THREADS);
      launch("near", divide_up(atoms_, layout_.slots), layout_.slots);
      launch("retry", std::min<i64>(few, 4 * call_.device_info().processors), GPU_LINE_THREADS);
    }
  }

  // Kernels square lengths, and divide by them.
  static bool is_length(double length) {
    return length > 0 && std::isnormal(A(length) * A(length) * 16);
  }

  void adopt(const View& view) {
    call_.require(view.strides[0] == 1 && call_.address(view) % 16 == 0,
                  "neighbours must be contiguous, and start on a multiple of 16 bytes");
    const i64 spare = view.shape[0] - layout_.parts.entries;
    call_.require(spare >= 0, "neighbours is too small; runtime.neighbour_list() makes one");
    list_ = view.data;
    layout_.is_kept = true;
    layout_.capacity = i32(std::min<i64>(spare / atoms_, 1 << 28) / LIST_VECTOR * LIST_VECTOR);
  }

  // Few terms go into each sum, so that rounding stays small.
  void total() {
    layout_.terms = layout_.with_energy ? layout_.atoms : 0;
    for (;;) {
      const i64 blocks = std::clamp<i64>(divide_up(layout_.terms, MOST_TOTALS), 1, MOST_TOTALS);
      launch("total", blocks, GPU_LINE_THREADS);
      if (blocks == 1) return;
      layout_.terms = i32(blocks);
      layout_.terms_at = layout_.totals_at;
    }
  }

  Call& call_;
  const PairRoles roles_;
  const i64 atoms_;
  PairLayout<A> layout_ = {};
  Buffer work_ = {}, list_ = {};
};

template <int ARRAYS, int... TOLD>
void plan_pairs(Call& call) {
  static_assert(ARRAYS <= MOST_PAIR_ARRAYS);
  if (call.dtype == DType::f64) return PairPlan<double>(call, {TOLD...}).run();
  PairPlan<float>(call, {TOLD...}).run();
}

}  // namespace kw
