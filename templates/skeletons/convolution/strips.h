// Depthwise convolution with the usual square windows, in one launch. A thread makes a strip of
// LENGTH outputs along axis 0, and starts all of its reads before it waits for any. Neighbouring
// threads have neighbouring channels if ACROSS, and otherwise neighbouring strips along axis 1.

template <bool ACROSS, int LENGTH>
struct Strip {
  enum { V = ACROSS && sizeof(T) == 2 ? 2 : 1, MOST_FILTERS = MOST_STRIP_LANES * V };
  Values<acc, LENGTH * V> sums;
  u32 image;
  Place corner;
  int first_filter, filter;  // of the block, and of the thread
  bool exists;

  // Lanes that read their own filters would each take a cache line, so the block shares them.
  template <int TAPS>
  FUNCTION void share_weights(SHARED acc* shared, GLOBAL const T* weight,
                              PARAMETER StripsLayout& layout, u32 thread_index) const {
    enum { ALL = TAPS * TAPS, TURNS = (MOST_FILTERS * ALL - 1) / DEPTHWISE_THREADS + 1 };
    PARAMETER Steps& steps = layout.geometry.steps[1];
    const u32 filters = min(int(layout.lanes.size) * V, layout.filters - first_filter);
    Vector<T, 1> held[TURNS] = {};
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
      const u32 index = turn * DEPTHWISE_THREADS + thread_index, tap = index % ALL;
      if (index / ALL < filters)
        held[turn] = load_aligned<1>(weight + (int(first_filter + index / ALL) * int(steps.image) +
                                               int(tap % TAPS) * steps.along[0] +
                                               int(tap / TAPS) * steps.along[1]));
    }
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
      const u32 index = turn * DEPTHWISE_THREADS + thread_index;
      if (index / ALL < filters)
        shared[index % ALL * (MOST_FILTERS + 2) + index / ALL] = element(held[turn], 0);
    }
    barrier();
  }

  template <int TAPS, int STRIDE>
  FUNCTION void add(GLOBAL const T* x, GLOBAL const T* weight, SHARED acc* shared,
                    PARAMETER StripsLayout& layout, u32 thread_index) {
    enum { INPUTS = (LENGTH - 1) * STRIDE + TAPS };
    PARAMETER Geometry& geometry = layout.geometry;
    PARAMETER Axis* axes = geometry.axes;
    const Place first = {{input_at(axes[0], corner.at[0]), input_at(axes[1], corner.at[1]), 0}};
    const u32 columns =
        (1u << clamp(axes[0].inputs - first.at[0], INPUTS)) - (1u << clamp(-first.at[0], INPUTS));
    x += offset_of(geometry.steps[0], image, divide_narrow(filter, geometry.filters), first);
    Vector<T, V> in[TAPS][INPUTS] = {};
    UNROLL for (int row = 0; row < TAPS; ++row, x += geometry.steps[0].along[1]) {
      const u32 inside = (exists & is_below(first.at[1] + row, axes[1].inputs)) ? columns : 0;
      GLOBAL const T* const from = settled(x);
      UNROLL for (int i = 0; i < INPUTS; ++i)
        if (inside >> i & 1)
          in[row][i] = load_aligned<V>(from + i64(i) * geometry.steps[0].along[0]);
    }

    PARAMETER Steps& steps = geometry.steps[1];
    if (ACROSS) share_weights<TAPS>(shared, weight, layout, thread_index);
    if (!exists) return;
    weight = settled(weight + filter * int(steps.image));
    UNROLL for (int tap = 0; tap < TAPS * TAPS; ++tap) {
      const int row = tap / TAPS, column = tap % TAPS;
      AlignedArray<acc, V> own;
      if (ACROSS)
        own = *(SHARED AlignedArray<acc, V>*)(shared + tap * (MOST_FILTERS + 2) + filter -
                                              first_filter);
      else
        own.of[0] =
            element(load_aligned<1>(weight + (column * steps.along[0] + row * steps.along[1])), 0);
      UNROLL for (int j = 0; j < LENGTH * V; ++j)
        sums.of[j] += own.of[j % V] * element(in[row][j / V * STRIDE + column], j % V);
    }
  }
};

template <bool ACROSS, int LENGTH>
FUNCTION void convolve_strip(Arrays arrays, PARAMETER Scalars& scalars,
                             PARAMETER StripsLayout& layout, GLOBAL const T* x,
                             GLOBAL const T* weight, SHARED acc* shared, u32 block,
                             u32 thread_index) {
  typedef Strip<ACROSS, LENGTH> S;
  S strip = {};
  u32 index = thread_index;
  if (ACROSS) {
    strip.first_filter = fast_divmod(block, layout.slabs) * int(layout.lanes.size) * S::V;
    strip.filter = strip.first_filter + fast_divmod(index, layout.lanes) * S::V;
  }
  index += block * layout.block_strips;
  strip.exists = index < u32(layout.strips) && strip.filter < layout.filters;
  strip.corner.at[1] = fast_divmod(index, layout.places[1]);
  strip.corner.at[0] = fast_divmod(index, layout.places[0]) * LENGTH;
  if (!ACROSS) strip.filter = fast_divmod(index, layout.slabs);
  strip.image = index;

  typedef OutputRun<LENGTH, S::V, StripsLayout> Run;
  Run run = {arrays, &scalars, &layout, index, strip.filter, strip.corner};
  const int positions = layout.geometry.axes[0].outputs - strip.corner.at[0];
  const int order = S::V == 2 ? ALONG_FILTERS : ALONG_POSITIONS;
  if (strip.exists) run.template start<true>(positions, S::V, order);

  const int taps = layout.geometry.axes[0].taps;
  if (layout.is_strided) {
    taps == 3 ? strip.template add<3, 2>(x, weight, shared, layout, thread_index)
              : strip.template add<5, 2>(x, weight, shared, layout, thread_index);
  } else if (taps == 3) {
    strip.template add<3, 1>(x, weight, shared, layout, thread_index);
  } else {
    taps == 5 ? strip.template add<5, 1>(x, weight, shared, layout, thread_index)
              : strip.template add<7, 1>(x, weight, shared, layout, thread_index);
  }
  if (!strip.exists) return;
  run.template scale<1>(&strip.sums, S::V, has_doubts<Run::N>(&strip.sums, false, scalars), false);
  if (kw_is_plain(scalars)) return run.template finish<true>(strip.sums);
  run.template start<false>(positions, S::V, order);
  run.template finish<false>(strip.sums);
}
