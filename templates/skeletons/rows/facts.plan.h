// What the tool tells the plan of an op, and the loops of one call that follow from it.
#pragma once

#include "lib/reduce/plan.h"

namespace kw {

#include "rows/layout.h"

// In the order of Rows.facts, in tool/kernelwright_build/skeletons/rows/__init__.py.
struct RowsFacts {
  enum Kernel { kShort, kHeld, kFramed, kFramedShort, kSingle, kLong, kAlong, kAcross };

  int terms;    // a bit for each of the first input's that lies wholly in a row
  int grouped;  // the term of which a row has one group, or -1
  int groups, groups_symbol, groups_parameter;  // how many it has: one of these is not -1
  int stepped, per_row, column_sums;            // sets of arrays
  int kernels;
  int passes, common;    // only a rare row makes those after the common ones
  int scans;             // whether it has any
  int widest_in_panels;  // the CPU takes wider contiguous rows one by one
  int has_last_pass;     // some output has an element for each column
  int is_ordered;        // the body tells one column from another
  int needs_elements;
  int record_bytes;  // enough for all of a row's states
  int column_bytes;  // of the inputs that come from memory
  int holds;         // a long row is kept in shared memory

  bool has(Kernel kernel) const { return kernels >> kernel & 1; }
  int sums() const { return __builtin_popcount(column_sums); }
};

// The first input's axes, sorted into those of a row and the rest. Each loop's fastest comes first.
template <int ARRAYS>
struct RowLoops {
  using Axis = typename Loop<ARRAYS>::Axis;

  Loop<ARRAYS> kept, row;
  Axis member = {1, {}};  // a group's own axis, where it is not in `row`: no thread steps along it
  Loop<ARRAYS> columns;   // of the column sums

  RowLoops(const Call& call, const RowsFacts& facts) {
    const List<Term>& terms = parameter_of(call, 0).terms;
    const Argument* const picked = axis_argument(call);
    Loop<ARRAYS> all;
    int term_of[MAX_AXES], end_of[kMaxSymbols] = {};
    for (int t = 0; t < terms.count; ++t) {
      for (i64 size : call.symbols[terms[t].value]) {
        term_of[all.rank] = t;
        all.add({size, {}});
      }
      end_of[terms[t].value] = all.rank;
    }
    Offsets<ARRAYS> group_step = {};
    for (int k = 0; k < ARRAYS; ++k) {
      if (!array_of(call, k).given) continue;
      if (picked && facts.per_row >> k & 1)
        read_kept_steps(call, k, picked->axes, all);
      else
        read_steps(call, k, end_of, all, group_step);
    }
    for (int i = 0; i < all.rank; ++i) {
      Axis axis = all.axes[i];
      if (term_of[i] == facts.grouped) {
        const i64 groups = count_groups(call, facts);
        call.require(axis.size == 0 || (groups > 0 && axis.size % groups == 0),
                     "the groups of its rows do not divide their axis");
        axis.size = axis.size ? axis.size / groups : 0;
        Axis outer = {groups, group_step};
        for (int k = 0; k < ARRAYS; ++k) outer.step.of[k] += axis.step.of[k] * axis.size;
        kept.add(outer);
        if (facts.terms && !facts.is_ordered)
          member = axis;
        else
          row.add(axis);
      } else {
        ((picked ? picked->axes.has(i) : facts.terms >> term_of[i] & 1) ? row : kept).add(axis);
      }
    }
    if (facts.column_sums) set_sums_apart(facts);
    if (facts.is_ordered)
      join_in_order(row);
    else
      row.simplify(0);
    kept.simplify(0);
    if (call.on_cpu()) join_member();
  }

  i64 width() const { return row.count() * member.size; }

  // Whether the first input's neighbours in memory are not along an axis that threads step along.
  bool is_across() const {
    const u64 nearest =
        std::min(pace(kept.axes[0], 0), member.size > 1 ? pace(member, 0) : ~u64{0});
    return nearest < pace(row.axes[0], 0);
  }

 private:
  // If no array tells a group's channels apart, they only continue the row.
  void join_member() {
    Axis& line = row.axes[0];
    for (int k = 0; k < ARRAYS; ++k)
      if (row.rank > 1 || member.step.of[k] != line.step.of[k] * line.size) return;
    line.size *= member.size;
    member = {1, {}};
  }

  static i64 count_groups(const Call& call, const RowsFacts& facts) {
    if (facts.groups_symbol >= 0) return call.symbols[facts.groups_symbol][0];
    return facts.groups >= 0 ? facts.groups : call.arguments[facts.groups_parameter].integer;
  }

  // A term that the first input lacks is the number of groups.
  static void read_steps(const Call& call, int k, const int* end_of, Loop<ARRAYS>& all,
                         Offsets<ARRAYS>& group_step) {
    const View& view = array_of(call, k).view;
    const List<Term>& terms = parameter_of(call, k).terms;
    int axis = 0;
    for (const Term& term : terms) {
      const int end = term.form == Term::number || term.value < 0 ? 0 : end_of[term.value];
      for (int i = term.many ? view.shape.size() - (terms.count - 1) : 1; i > 0; --i, ++axis)
        if (view.shape[axis] != 1)
          (end ? all.axes[end - i].step : group_step).of[k] = view.strides[axis];
    }
  }

  // Only the last launch writes the column sums, so their strides do not bear on the others.
  void set_sums_apart(const RowsFacts& facts) {
    for (int i = row.rank - 1; i >= 0; --i) {
      columns.add(row.axes[i]);
      for (int k = 0; k < ARRAYS; ++k)
        if (facts.column_sums >> k & 1) row.axes[i].step.of[k] = 0;
    }
  }
};

// A call's workspace: records of states, and then the partials of the column sums.
struct RowsWorkspace {
  Buffer buffer = {};
  i64 sums_at = 0, sum_parts = 0;

  RowsWorkspace() = default;
  RowsWorkspace(Call& call, const RowsFacts& facts, i64 records, i64 parts, i64 width)
      : sum_parts(parts) {
    const i64 acc_bytes = size_of(acc_of(call.dtype));
    sums_at = records * facts.record_bytes / acc_bytes;
    const i64 numbers = sums_at + parts * facts.sums() * width;
    if (numbers) buffer = call.workspace(numbers * acc_bytes);
  }
};

}  // namespace kw
