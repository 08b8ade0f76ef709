#include "position/_rope/layout.h"

// The axes before the last, which the arrays are broadcast along.
Loop<4> rows_of(const Call& call) {
  const Dims& shape = array_of(call, Y).view.shape;
  Loop<4> rows;
  for (int i = 0; i < shape.size() - 1; ++i) {
    Offsets<4> step = {};
    for (int k = 0; k < 4; ++k) {
      const View& view = array_of(call, k).view;
      const int axis = i - (shape.size() - view.shape.size());
      if (axis >= 0 && view.shape[axis] > 1) step.of[k] = view.strides[axis];
    }
    rows.add({shape[i], step});
  }
  rows.simplify(Y);
  return rows;
}

// Takes out the longest axis along which the angles stay the same, if there is one.
Loop<4>::Axis take_shared_axis(Loop<4>& rows) {
  int best = rows.rank;
  for (int i = 0; i < rows.rank; ++i) {
    const bool is_shared = rows.axes[i].step.of[COS] == 0 && rows.axes[i].step.of[SIN] == 0;
    if (is_shared && (best == rows.rank || rows.axes[i].size > rows.axes[best].size)) best = i;
  }
  return rows.take(best);
}

void plan(Call& call) {
  const bool interleaved = call.argument("interleaved").integer;
  Loop<4> rows = rows_of(call);
  const i64 pairs = sizes::item(array_of(call, COS).view.shape, -1);
  Loop<4>::Axis line = {2 * pairs, {}};
  for (int k = 0; k < 4; ++k) line.step.of[k] = sizes::item(array_of(call, k).view.strides, -1);
  const int half = vector_length(call) / 2;
  bool takes_vectors = !call.on_cpu() && pairs % half == 0;
  for (int k = 0; k < 4; ++k) {
    const bool is_whole = interleaved && (k == X || k == Y);
    takes_vectors &= has_aligned_lines(call, k, line, rows, is_whole ? 2 * half : half);
  }

  RopeLayout layout = {};
  const int run = takes_vectors ? half : 1;
  line.size = pairs / run;
  for (int k : {X, Y}) {
    layout.partner.of[k] = line.step.of[k] * (interleaved ? 1 : pairs);
    if (interleaved) line.step.of[k] *= 2;
  }
  for (i64& step : line.step.of) step *= run;
  const auto shared = call.on_cpu() ? Loop<4>::Axis{1, {}} : take_shared_axis(rows);
  layout.rows = shared.size;
  layout.row_step = shared.step;
  Loop<4> runs;
  runs.add(line);
  for (int i = 0; i < rows.rank; ++i) runs.add(rows.axes[i]);
  runs.fill(layout.runs);

  if (call.on_cpu()) {
    layout.task_pairs = 1 << 13;
    return call.launch_blocks("lines", divide_up(layout.runs.count, layout.task_pairs), 1, layout);
  }
  layout.bundle_runs = extent_of(layout.runs.count);
  const i64 threads = layout.runs.count * divide_up(layout.rows, ROPE_ROWS);
  const char* kernel = !takes_vectors ? "singles" : interleaved ? "interleaved" : "halves";
  call.launch_blocks(kernel, divide_up(threads, ROPE_THREADS), ROPE_THREADS, layout);
}
