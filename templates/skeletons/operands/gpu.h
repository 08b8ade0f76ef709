// How a thread reads and writes N neighbouring elements of an array.

// Elements as they lie in memory. Holding words rather than numbers lets a thread issue all its
// loads before it waits for the first, and halves the registers that 16-bit data takes.
template <class E, int N>
struct Pack {
  u32 word[(N * sizeof(E) + 3) / 4];
};

template <int N>
FUNCTION float element(Pack<f16, N> pack, int j) {
  return widen_f16(pack.word[j / 2] >> j % 2 * 16);
}

template <int N>
FUNCTION float element(Pack<bf16, N> pack, int j) {
  return as_float(j % 2 ? pack.word[j / 2] & 0xffff0000u : pack.word[j / 2] << 16);
}

template <int N>
FUNCTION float element(Pack<f32, N> pack, int j) {
  return as_float(pack.word[j]);
}

template <class A, int N>
struct Values {
  A of[N];
};

template <class A, int N>
FUNCTION void round_into(LOCAL Pack<f16, N>& pack, Values<A, N> values) {
  UNROLL for (int j = 0; j < N; j += 2) pack.word[j / 2] =
      narrow_f16(before_narrowing(values.of[j]), before_narrowing(values.of[(j + 1) % N]));
}

template <class A, int N>
FUNCTION void round_into(LOCAL Pack<bf16, N>& pack, Values<A, N> values) {
  UNROLL for (int j = 0; j < N; j += 2) pack.word[j / 2] =
      narrow_bf16(before_narrowing(values.of[j]), before_narrowing(values.of[(j + 1) % N]));
}

template <class A, int N>
FUNCTION void round_into(LOCAL Pack<f32, N>& pack, Values<A, N> values) {
  UNROLL for (int j = 0; j < N; ++j) pack.word[j] = as_bits(float(values.of[j]));
}

#if HAS_F64
template <int N>
FUNCTION double element(Pack<f64, N> pack, int j) {
  return as_double(pack.word[2 * j] | u64(pack.word[2 * j + 1]) << 32);
}

template <class A, int N>
FUNCTION void round_into(LOCAL Pack<f64, N>& pack, Values<A, N> values) {
  UNROLL for (int j = 0; j < N; ++j) {
    pack.word[2 * j] = u32(as_bits(double(values.of[j])));
    pack.word[2 * j + 1] = u32(as_bits(double(values.of[j])) >> 32);
  }
}
#endif

template <class E, int N>
FUNCTION Pack<f32, N> widen(Pack<E, N> pack) {
  Pack<f32, N> wide;
  UNROLL for (int j = 0; j < N; ++j) wide.word[j] = as_bits(element(pack, j));
  return wide;
}

// Element j as a pack of its own, and back into a pack that starts as zeros.
template <class E, int N>
FUNCTION Pack<E, 1> slice(Pack<E, N> pack, int j) {
  Pack<E, 1> one;
  UNROLL for (int w = 0; w < int(sizeof(one) / 4); ++w) one.word[w] = pack.word[j * sizeof(E) / 4 + w];
  if (sizeof(E) == 2) one.word[0] = one.word[0] >> j % 2 * 16 & 0xffffu;
  return one;
}

template <class E, int N>
FUNCTION void place(LOCAL Pack<E, N>& pack, int j, Pack<E, 1> one) {
  if (sizeof(E) == 2) one.word[0] <<= j % 2 * 16;
  UNROLL for (int w = 0; w < int(sizeof(one) / 4); ++w) pack.word[j * sizeof(E) / 4 + w] |= one.word[w];
}

template <class E, int N>
struct Access {
  enum {
    WORDS = sizeof(Pack<E, N>) / 4,
    AT_ONCE = WORDS < 4 ? WORDS : 4,
    ALIGNMENT = N * sizeof(E) < 16 ? N * sizeof(E) : 16,
  };
};

template <int N, class E>
FUNCTION Pack<E, N> load_aligned(GLOBAL const E* from) {
  typedef Access<E, N> A;
  Pack<E, N> pack;
  if (A::ALIGNMENT == 2) {
    pack.word[0] = *(GLOBAL const u16*)from;
    return pack;
  }
  UNROLL for (int w = 0; w < A::WORDS; w += A::AT_ONCE) {
    const Words<A::AT_ONCE> words = load_words<A::AT_ONCE>((GLOBAL const u32*)from + w);
    UNROLL for (int i = 0; i < A::AT_ONCE; ++i) pack.word[w + i] = words.word[i];
  }
  return pack;
}

template <int N, class E>
FUNCTION void store_aligned(GLOBAL E* to, Pack<E, N> pack) {
  typedef Access<E, N> A;
  if (A::ALIGNMENT == 2) {
    *(GLOBAL u16*)to = u16(pack.word[0]);
    return;
  }
  UNROLL for (int w = 0; w < A::WORDS; w += A::AT_ONCE) {
    Words<A::AT_ONCE> words;
    UNROLL for (int i = 0; i < A::AT_ONCE; ++i) words.word[i] = pack.word[w + i];
    store_words<A::AT_ONCE>((GLOBAL u32*)to + w, words);
  }
}

// A run of N elements that the plan knows to be contiguous, aligned and whole in every array.
template <int ARRAYS>
struct AlignedRun {
  Offsets<ARRAYS> at;
};

// Any other run. It is still one access in each array where it happens to be all three.
template <int ARRAYS>
struct Run {
  Offsets<ARRAYS> at;
  Offsets<ARRAYS> step;
  u32 valid;             // a bit for each element that exists
  int left;              // how many are on the first one's line
  Offsets<ARRAYS> jump;  // added to the offsets of the others
};

template <int ARRAYS>
FUNCTION AlignedRun<ARRAYS> aligned_run(Offsets<ARRAYS> at) {
  const AlignedRun<ARRAYS> run = {at};
  return run;
}

// Which of the N elements from `first` on lie in [0, count).
template <int N>
FUNCTION u32 valid_bits(i64 first, i64 count) {
  const u32 below = (1u << int(max(min(count - first, i64(N)), i64(0)))) - 1;
  return first < 0 ? below & ~0u << int(-first) : below;
}

template <int ARRAYS>
FUNCTION Run<ARRAYS> line_run(Offsets<ARRAYS> at, PARAMETER Offsets<ARRAYS>& step, u32 valid) {
  Run<ARRAYS> run = {at, {}, valid, 0, {}};
  UNROLL for (int k = 0; k < ARRAYS; ++k) run.step.of[k] = step.of[k];
  return run;
}

// The run from a walk's element `first`. Lines have N elements or more, so it ends one at most.
template <int N, int ARRAYS>
FUNCTION Run<ARRAYS> walk_run(PARAMETER Walk<ARRAYS>& walk, i64 first) {
  Run<ARRAYS> run = line_run(locate(walk, first), walk.strides[0], valid_bits<N>(first, walk.count));
  if (N == 1 || walk.rank == 1) return run;
  const i64 next_line = (divide(first, walk.extents[0]) + 1) * walk.extents[0].size;
  if (next_line < min(first + N, walk.count)) {
    run.left = int(next_line - first);
    run.jump = advance(locate(walk, next_line), walk.strides[0], -run.left);
    UNROLL for (int k = 0; k < ARRAYS; ++k) run.jump.of[k] -= run.at.of[k];
  }
  return run;
}

// How many elements past a boundary of N elements `data` is.
template <int N, class E>
FUNCTION int misalignment(GLOBAL const E* data) {
  return int(address_of(data) / sizeof(E) % N);
}

template <int N, class E, int ARRAYS>
FUNCTION bool is_one_access(GLOBAL const E* data, Run<ARRAYS> run, int k) {
  return N > 1 && run.valid == (1u << N) - 1 && run.step.of[k] == 1 && run.jump.of[k] == 0 &&
         address_of(data + run.at.of[k]) % Access<E, N>::ALIGNMENT == 0;
}

template <int N, class E, int ARRAYS>
FUNCTION Pack<E, N> read_run(GLOBAL const E* data, AlignedRun<ARRAYS> run, int k) {
  return load_aligned<N>(data + run.at.of[k]);
}

template <int N, class E, int ARRAYS>
FUNCTION Pack<E, N> read_run(GLOBAL const E* data, Run<ARRAYS> run, int k) {
  GLOBAL const E* from = data + run.at.of[k];
  if (is_one_access<N>(data, run, k)) return load_aligned<N>(from);
  Pack<E, N> pack = {};
  UNROLL for (int j = 0; j < N; ++j, from += run.step.of[k]) {
    if (j > 0 && j == run.left) from += run.jump.of[k];
    if (run.valid >> j & 1) place(pack, j, load_aligned<1>(from));
  }
  return pack;
}

template <class E, class A, int N, int ARRAYS>
FUNCTION void write_run(GLOBAL E* data, AlignedRun<ARRAYS> run, int k, Values<A, N> values) {
  Pack<E, N> pack;
  round_into(pack, values);
  store_aligned<N>(data + run.at.of[k], pack);
}

template <class E, class A, int N, int ARRAYS>
FUNCTION void write_run(GLOBAL E* data, Run<ARRAYS> run, int k, Values<A, N> values) {
  Pack<E, N> pack;
  round_into(pack, values);
  GLOBAL E* to = data + run.at.of[k];
  if (is_one_access<N>((GLOBAL const E*)data, run, k)) return store_aligned<N>(to, pack);
  UNROLL for (int j = 0; j < N; ++j, to += run.step.of[k]) {
    if (j > 0 && j == run.left) to += run.jump.of[k];
    if (run.valid >> j & 1) store_aligned<1>(to, slice(pack, j));
  }
}

template <class E, class A>
FUNCTION void write_one(GLOBAL E* to, A value) {
  const Values<A, 1> values = {{value}};
  Pack<E, 1> pack;
  round_into(pack, values);
  store_aligned<1>(to, pack);
}
