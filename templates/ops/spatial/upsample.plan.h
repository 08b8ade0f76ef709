#include "spatial/_upsample_layout.h"

void plan(Call& call) {
  const View &x = call.array("x"), &y = call.array("result");
  Loop<2> loop;
  for (int i = 0; i < x.shape.size(); ++i) {
    const i64 scale = y.shape[i] / x.shape[i];
    loop.add({x.shape[i], {{x.strides[i], y.strides[i] * scale}}});
    loop.add({scale, {{0, y.strides[i]}}});
  }
  loop.simplify(1);
  const bool starts_with_copies = loop.rank > 1 && loop.axes[0].step.of[0] == 0;

  UpsampleLayout layout;
  if (call.on_cpu()) {
    constexpr i64 kTaskElements = 1 << 14;
    const auto copies = starts_with_copies ? loop.take(0) : Loop<2>::Axis{1, {}};
    layout.copies = copies.size;
    layout.copy_step = copies.step.of[1];
    layout.task_runs = divide_up(kTaskElements, copies.size);
    loop.fill(layout.runs);
    return call.launch_blocks("lines", divide_up(layout.runs.count, layout.task_runs), 1, layout);
  }

  // A vector of the result is one of x, or half of one with each element twice.
  const bool doubles = starts_with_copies && loop.axes[0].size == 2 &&
                       loop.axes[0].step.of[1] == 1 && loop.axes[1].step.of[1] == 2;
  const int vector = vector_length(call), read = doubles ? vector / 2 : vector;
  Loop<2> outer = loop;
  if (doubles) outer.take(0);
  auto line = outer.take(0);
  if (doubles) line.step.of[1] = 1;
  const bool takes_vectors = line.size % read == 0 &&
                             has_aligned_lines(call, 0, line, outer, read) &&
                             has_aligned_lines(call, 1, line, outer, vector);
  if (takes_vectors) {
    if (doubles) loop.take(0);
    loop.axes[0] = {line.size / read, {{read, vector}}};
  }
  loop.fill(layout.runs);
  const char* kernel = !takes_vectors ? "singles" : doubles ? "doubled" : "vectors";
  call.launch_blocks(kernel, divide_up(layout.runs.count, UPSAMPLE_THREADS * UPSAMPLE_RUNS),
                     UPSAMPLE_THREADS, layout);
}
