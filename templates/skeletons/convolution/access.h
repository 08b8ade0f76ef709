// One more access for lib/vector/access.h: to P neighbouring positions of a convolution's outputs
// in V neighbouring filters, of which element p * V + v is one.
// PER_FILTER has a bit for each array that has one element for each filter.
template <int ARRAYS, int P, int V, int PER_FILTER>
struct OutputAccess {
  Offsets<ARRAYS> at;
  int position_step[ARRAYS], filter_step[ARRAYS];
  int positions, filters;  // that exist: at least one, and perhaps more than P and V
  // The longest vectors that are whole and aligned, along the filters and along the positions.
  int filter_vector[ARRAYS], position_vector[ARRAYS];
};

// The first `count` of N elements that lie `step` apart.
template <int N, class E>
FUNCTION Vector<E, N> load_line(GLOBAL const E* from, i64 step, int count) {
  StridedAccess<1> line = {};
  line.step.of[0] = step, line.valid = (1u << min(count, N)) - 1;
  return load_vector<N>(from, line, 0);
}

template <int N, class E, int ARRAYS, int P, int V, int PER_FILTER>
FUNCTION Vector<E, N> load_vector(GLOBAL const E* data,
                                  OutputAccess<ARRAYS, P, V, PER_FILTER> access, int k) {
  const int position_step = access.position_step[k], filter_step = access.filter_step[k];
  data += access.at.of[k];
  Vector<E, N> all = {};
  if (PER_FILTER >> k & 1) {
    const Vector<E, V> line = V > 1 && access.filter_vector[k] >= V
                                  ? load_aligned<V>(data)
                                  : load_line<V>(data, filter_step, access.filters);
    UNROLL for (int j = 0; j < N; ++j)
      place(all, j, slice(line, j % V));
  } else if (V > 1 && access.filter_vector[k] >= V) {
    UNROLL for (int p = 0; p < P; ++p) {
      Vector<E, V> line = {};
      if (p < access.positions) line = load_aligned<V>(data + i64(p) * position_step);
      UNROLL for (int v = 0; v < V; ++v)
        place(all, p * V + v, slice(line, v));
    }
  } else {
    UNROLL for (int v = 0; v < V; ++v, data += filter_step) {
      const Vector<E, P> line =
          load_line<P>(data, position_step, v < access.filters ? access.positions : 0);
      UNROLL for (int p = 0; p < P; ++p)
        place(all, p * V + v, slice(line, p));
    }
  }
  return all;
}

// Stores the first `count` of LINES vectors, each of N values that lie APART.
template <int LINES, int N, int APART, class E, class A>
FUNCTION void store_vectors(GLOBAL E* to, int step, int count, LOCAL const A* values) {
  UNROLL for (int i = 0; i < LINES; ++i, to += step) {
    Values<A, N> line;
    UNROLL for (int j = 0; j < N; ++j)
      line.of[j] = values[j * APART + i * (APART == 1 ? N : 1)];
    const Vector<E, N> vector = rounded(to, line);
    if (i == 0 || i < count) store_together(to, vector);
  }
}

// Stores the first `count` of N values: at once if they allow it, and otherwise each half likewise.
template <int N, int APART>
struct LineStore {
  template <class E, class A>
  static FUNCTION void run(GLOBAL E* to, i64 step, int count, LOCAL const A* values) {
    if (count >= N && step == 1 && is_aligned<N>((GLOBAL const E*)to))
      return store_vectors<1, N, APART>(to, 0, 1, values);
    UNROLL for (int j = 0; j < N; j += N / 2)
      LineStore<N / 2, APART>::run(to + j * step, step, count - j, values + j * APART);
  }
};

template <int APART>
struct LineStore<1, APART> {
  template <class E, class A>
  static FUNCTION void run(GLOBAL E* to, i64, int count, LOCAL const A* values) {
    if (count > 0) write_one(to, values[0]);
  }
};

template <class E, class A, int N, int ARRAYS, int P, int V, int PER_FILTER>
FUNCTION void store_vector(GLOBAL E* data, OutputAccess<ARRAYS, P, V, PER_FILTER> access, int k,
                           Values<A, N> values) {
  const int position_step = access.position_step[k], filter_step = access.filter_step[k];
  data = settled(data + access.at.of[k]);
  if (V > 1 && access.filter_vector[k] >= V) {
    store_vectors<P, V, 1>(data, position_step, access.positions, values.of);
  } else if (access.position_vector[k] >= P) {
    store_vectors<V, P, V>(data, filter_step, access.filters, values.of);
  } else {
    UNROLL for (int v = 0; v < V; ++v, data += filter_step)
      if (v == 0 || v < access.filters)
        LineStore<P, V>::run(data, position_step, access.positions, values.of + v);
  }
}
