// A CPU task that has a SIMD lane for each line takes a tile of lines at a time.

// Where a tile's lines start in one array, from the first of them.
struct LineStarts {
  i64 of[PANEL_LINES];
  i64 distance;  // from one to the next, in each run
  int run;       // how many are that evenly spaced

  FUNCTION bool are_spaced(i64 wanted, int lines) const {
    return distance == wanted && lines <= run;
  }
};

// Cuts a walk into tiles of one shape: all of its first axes, and a part of the next one. Those
// axes make a slab, whose last tile may be short. lib/reduce/plan.h chooses `most`.
template <int ARRAYS>
struct LineTiles {
  LineStarts starts[ARRAYS];
  i64 most, in_slab = 1, tiles_in_slab;
  i64 first;  // of the current tile's lines
  int count;

  __attribute__((noinline)) LineTiles(const Walk<ARRAYS>& walk, i64 most) : most(most) {
    for (int k = 0; k < ARRAYS; ++k)
      starts[k].of[0] = 0, starts[k].distance = walk.strides[0].of[k], starts[k].run = 1;
    for (int axis = 0; in_slab < most; in_slab *= walk.extents[axis++].size) {
      const i64 end = min(in_slab * walk.extents[axis].size, most);
      _Pragma("GCC unroll 1") for (int k = 0; k < ARRAYS; ++k) {
        LineStarts& own = starts[k];
        i64 stride = walk.strides[axis].of[k];
        if (own.run == in_slab && stride == own.distance * in_slab) own.run = int(end);
        for (i64 done = in_slab; done < end; done *= 2, stride *= 2) {
          const i64 more = min(done, end - done);
          SIMD for (i64 j = 0; j < more; ++j)
            own.of[done + j] = own.of[j] + stride;
        }
      }
    }
    tiles_in_slab = (in_slab + most - 1) / most;
  }

  // Returns whether the walk has such a tile.
  FUNCTION bool move_to(i64 tile, const Walk<ARRAYS>& walk) {
    const i64 start = tile % tiles_in_slab * most;
    first = tile / tiles_in_slab * in_slab + start;
    count = int(min(in_slab - start, most));
    return first < walk.count;
  }
};

// One array's part in a panel.
struct PanelShape {
  const LineStarts& starts;
  int lines;
  i64 stride;  // from step to step
  int steps;
  bool is_lengthwise;  // loops run along its lines, so it is not transposed
};
