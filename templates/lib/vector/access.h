// How a thread reads and writes a run: N elements that are neighbours in a loop, in every array.

// The plan knows it to be contiguous and aligned.
template <int ARRAYS>
struct AlignedRun {
  Offsets<ARRAYS> at;
};

// It is contiguous, and one access in each array where it happens to be aligned.
template <int ARRAYS>
struct ContiguousRun {
  Offsets<ARRAYS> at;
};

// The same as an AlignedRun, but for the inputs that are broadcast along it.
template <int ARRAYS>
struct SpreadRun {
  Offsets<ARRAYS> at;
  u32 repeats;  // a bit for each of them
};

// Anything else. It too is one access where it can be.
template <int ARRAYS>
struct Run {
  Offsets<ARRAYS> at;
  Offsets<ARRAYS> step;
  u32 valid;             // a bit for each element that exists
  u32 starts;            // a bit for each later one that starts a line
  Offsets<ARRAYS> jump;  // what such a one adds to `step`
};

template <int ARRAYS>
FUNCTION AlignedRun<ARRAYS> aligned_run(Offsets<ARRAYS> at) {
  const AlignedRun<ARRAYS> run = {at};
  return run;
}

template <int ARRAYS>
FUNCTION ContiguousRun<ARRAYS> contiguous_run(Offsets<ARRAYS> at) {
  const ContiguousRun<ARRAYS> run = {at};
  return run;
}

// Which of the N elements from `first` on are below `count`.
template <int N>
FUNCTION u32 valid_bits(i64 first, i64 count) {
  return (1u << int(max(min(count - first, i64(N)), i64(0)))) - 1;
}

template <int ARRAYS>
FUNCTION Run<ARRAYS> line_run(Offsets<ARRAYS> at, PARAMETER Offsets<ARRAYS>& step, u32 valid) {
  Run<ARRAYS> run = {at, {}, valid, 0, {}};
  UNROLL for (int k = 0; k < ARRAYS; ++k)
    run.step.of[k] = step.of[k];
  return run;
}

// The run from a walk's element `first`. One jump has to serve all of its lines: so the walk has
// two axes at most, or lines of N elements or more.
template <int N, int ARRAYS>
FUNCTION Run<ARRAYS> walk_run(PARAMETER Walk<ARRAYS>& walk, i64 first) {
  Run<ARRAYS> run =
      line_run(locate(walk, first), walk.strides[0], valid_bits<N>(first, walk.count));
  if (walk.rank == 1) return run;
  const i64 width = walk.extents[0].size, next_line = (divide(first, walk.extents[0]) + 1) * width;
  if (next_line < min(first + N, walk.count)) {
    const int left = int(next_line - first);
    NO_UNROLL for (int j = left; j < N; j += int(min(width, i64(N))))
      run.starts |= 1u << j;
    run.jump = advance(locate(walk, next_line), walk.strides[0], -left);
    UNROLL for (int k = 0; k < ARRAYS; ++k)
      run.jump.of[k] -= run.at.of[k];
  }
  return run;
}

// A contiguous line as whole, aligned vectors, and the few elements before and after them.
struct Frame {
  int head, edges;  // elements before the vectors, and before and after together
  i64 vectors;
};

template <int N, class E>
FUNCTION Frame frame_of(GLOBAL const E* line, i64 width) {
  const int head = int(min(i64(-(address_of(line) / sizeof(E)) % N), width));
  const Frame frame = {head, head + int(u64(width - head) % N), i64(u64(width - head) / N)};
  return frame;
}

template <int N>
FUNCTION i64 edge_column(Frame frame, int edge) {
  return edge < frame.head ? edge : edge + frame.vectors * N;
}

template <int N, class E>
FUNCTION bool is_aligned(GLOBAL const E* data) {
  return address_of(data) % Access<E, N>::ALIGNMENT == 0;
}

template <int N, class E, int ARRAYS>
FUNCTION bool is_one_access(GLOBAL const E* data, Run<ARRAYS> run, int k) {
  return N > 1 && run.valid == (1u << N) - 1 && run.step.of[k] == 1 && run.jump.of[k] == 0 &&
         is_aligned<N>(data + run.at.of[k]);
}

template <int N, class E, int ARRAYS>
FUNCTION Pack<E, N> read_run(GLOBAL const E* data, AlignedRun<ARRAYS> run, int k) {
  return load_aligned<N>(data + run.at.of[k]);
}

template <int N, class E, int ARRAYS>
FUNCTION Pack<E, N> read_run(GLOBAL const E* data, ContiguousRun<ARRAYS> run, int k) {
  GLOBAL const E* from = data + run.at.of[k];
  if (is_aligned<N>(from)) return load_aligned<N>(from);
  Pack<E, N> pack = {};
  UNROLL for (int j = 0; j < N; ++j)
    place(pack, j, load_aligned<1>(from + j));
  return pack;
}

template <int N, class E, int ARRAYS>
FUNCTION Pack<E, N> read_run(GLOBAL const E* data, SpreadRun<ARRAYS> run, int k) {
  if (N == 1 || !(run.repeats >> k & 1)) return load_aligned<N>(data + run.at.of[k]);
  const Pack<E, 1> one = load_aligned<1>(data + run.at.of[k]);
  Pack<E, N> pack = {};
  UNROLL for (int j = 0; j < N; ++j)
    place(pack, j, one);
  return pack;
}

template <int N, class E, int ARRAYS>
FUNCTION Pack<E, N> read_run(GLOBAL const E* data, Run<ARRAYS> run, int k) {
  GLOBAL const E* from = data + run.at.of[k];
  if (is_one_access<N>(data, run, k)) return load_aligned<N>(from);
  Pack<E, N> pack = {};
  UNROLL for (int j = 0; j < N; ++j, from += run.step.of[k]) {
    if (j > 0 && run.starts >> j & 1) from += run.jump.of[k];
    if (run.valid >> j & 1) place(pack, j, load_aligned<1>(from));
  }
  return pack;
}

template <class E, class A, int N>
FUNCTION Pack<E, N> rounded(GLOBAL E*, Values<A, N> values) {
  Pack<E, N> pack;
  round_into(pack, values);
  return pack;
}

template <class E, class A, int N, int ARRAYS>
FUNCTION void write_run(GLOBAL E* data, AlignedRun<ARRAYS> run, int k, Values<A, N> values) {
  store_aligned<N>(data + run.at.of[k], rounded(data, values));
}

template <class E, class A, int N, int ARRAYS>
FUNCTION void write_run(GLOBAL E* data, SpreadRun<ARRAYS> run, int k, Values<A, N> values) {
  write_run(data, aligned_run(run.at), k, values);
}

template <class E, class A, int N, int ARRAYS>
FUNCTION void write_run(GLOBAL E* data, ContiguousRun<ARRAYS> run, int k, Values<A, N> values) {
  const Pack<E, N> pack = rounded(data, values);
  GLOBAL E* to = data + run.at.of[k];
  if (is_aligned<N>((GLOBAL const E*)to)) return store_aligned<N>(to, pack);
  UNROLL for (int j = 0; j < N; ++j)
    store_aligned<1>(to + j, slice(pack, j));
}

template <class E, class A, int N, int ARRAYS>
FUNCTION void write_run(GLOBAL E* data, Run<ARRAYS> run, int k, Values<A, N> values) {
  const Pack<E, N> pack = rounded(data, values);
  GLOBAL E* to = data + run.at.of[k];
  if (is_one_access<N>((GLOBAL const E*)data, run, k)) return store_aligned<N>(to, pack);
  UNROLL for (int j = 0; j < N; ++j, to += run.step.of[k]) {
    if (j > 0 && run.starts >> j & 1) to += run.jump.of[k];
    if (run.valid >> j & 1) store_aligned<1>(to, slice(pack, j));
  }
}

template <class E, class A>
FUNCTION void write_one(GLOBAL E* to, A value) {
  const Values<A, 1> values = {{value}};
  store_aligned<1>(to, rounded(to, values));
}
