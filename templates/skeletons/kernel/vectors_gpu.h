// A row's vectors on a GPU. `row` is an ArrayRow, and `data` its first element.

// The widest access that N elements are a whole number of.
template <class E, int N>
struct Accesses {
  enum {
    ALL = N * sizeof(E),
    BYTES = ALL % 16 ? ALL & -ALL : 16,
    WORDS = BYTES < 4 ? 1 : BYTES / 4,
    ARE_WHOLE = BYTES >= 4 || BYTES == ALL,
    FEW = ALL == 2 ? N : 1,  // the elements, if they are less than a word
  };
};

template <class E, int N>
FUNCTION void make_readable(LOCAL Vector<E, N>&) {}

// The same number, from which the compiler cannot work anything out ahead of this point. It would
// otherwise hoist a rare path's arithmetic out of loops, and keep it in registers.
FUNCTION u32 computed_here(u32 word) {
#if defined(__NVCC__)
  asm volatile("" : "+r"(word));
#elif defined(__AMDGCN__)
  asm volatile("" : "+v"(word));
#endif
  return word;
}

FUNCTION i64 computed_here(i64 index) {
  return computed_here(u32(index)) | u64(computed_here(u32(index >> 32))) << 32;
}

template <int N, class E, class Row>
FUNCTION bool is_whole_and_aligned(GLOBAL const E* data, Row row, i64 first) {
  return Accesses<E, N>::ARE_WHOLE && row.has_whole(first, N) &&
         address_of(data + first) % Accesses<E, N>::BYTES == 0;
}

// How many words of a vector are inside its row, if accesses of BYTES can move just those; or else
// 0. That serves rows whose width is a multiple of 4 or 8 bytes, but not of 16.
template <int BYTES, int N, class E, class Row>
FUNCTION int words_inside(GLOBAL const E* data, Row row, i64 first) {
  const u32 bytes = u32(min(row.size - first, i64(N))) * sizeof(E);
  const bool suits = BYTES > sizeof(E) && BYTES < N * sizeof(E) && N * sizeof(E) % BYTES == 0 &&
                     row.step == 1 && first >= 0;
  return suits && (u32(address_of(data + first)) | bytes) % BYTES == 0 ? bytes / 4 : 0;
}

template <int WORDS, class E, int N>
FUNCTION void read_words(LOCAL Vector<E, N>& vector, GLOBAL const E* from, int count) {
  UNROLL for (int w = 0; w + WORDS <= int(N * sizeof(E) / 4); w += WORDS) {
    if (w >= count) continue;
    const Words<WORDS> words = load_words<WORDS>((GLOBAL const u32*)from + w);
    UNROLL for (int i = 0; i < WORDS; ++i)
      vector.word[w + i] = words.word[i];
  }
}

template <int WORDS, class E, int N>
FUNCTION void write_words(Vector<E, N> vector, GLOBAL E* to, int count) {
  UNROLL for (int w = 0; w + WORDS <= int(N * sizeof(E) / 4); w += WORDS) {
    Words<WORDS> words;
    UNROLL for (int i = 0; i < WORDS; ++i)
      words.word[i] = vector.word[w + i];
    if (w < count) store_words<WORDS>((GLOBAL u32*)to + w, words);
  }
}

template <int N, class E, class Row>
FUNCTION Vector<E, N> read_vector(GLOBAL const E* data, Row row, i64 first, Vector<E, 1> fill) {
  typedef Accesses<E, N> A;
  Vector<E, N> vector = {};
  if (is_whole_and_aligned<N>(data, row, first)) {
    if (A::BYTES < 4) vector.word[0] = load_aligned<A::FEW>(data + first).word[0];
    read_words<A::WORDS>(vector, data + first, A::ALL / 4);
    return vector;
  }
  first = computed_here(first);
  const bool meets = row.meets(first, N);
  const int words = meets ? words_inside<8, N>(data, row, first) : 0;
  if (!meets || words) {
    UNROLL for (int j = 0; j < N; ++j)
      place(vector, j, slice(fill, 0));
    read_words<2>(vector, data + first, words);
  } else if (row.is_evenly_spaced()) {
    GLOBAL const E* from = data + first * row.step;
    UNROLL for (int j = 0; j < N; ++j, from += row.step) {
      Vector<E, 1> one = slice(fill, 0);
      if (row.has(first, j)) one = load_aligned<1>(from);
      place(vector, j, one);
    }
  } else {
    NO_UNROLL for (int j = 0; j < N; ++j) {
      Vector<E, 1> one = slice(fill, 0);
      if (row.has(first + j)) one = load_aligned<1>(data + row.offset(first + j));
      // By comparison, since an index would move the vector out of registers.
      UNROLL for (int k = 0; k < N; ++k) {
        if (k == j) place(vector, k, one);
      }
    }
  }
  return vector;
}

template <int N, class E, class Row>
FUNCTION void write_vector(GLOBAL E* data, Row row, i64 first, Vector<E, N> vector) {
  typedef Accesses<E, N> A;
  if (is_whole_and_aligned<N>((GLOBAL const E*)data, row, first)) {
    const Vector<E, A::FEW> few = {{vector.word[0]}};
    if (A::BYTES < 4) store_aligned<A::FEW>(data + first, few);
    write_words<A::WORDS>(vector, data + first, A::ALL / 4);
    return;
  }
  first = computed_here(first);
  if (!row.meets(first, N)) return;
  UNROLL for (int w = 0; w < int(sizeof vector / 4); ++w)
    vector.word[w] = computed_here(vector.word[w]);
  if (const int words = words_inside<8, N>((GLOBAL const E*)data, row, first)) {
    write_words<2>(vector, data + first, words);
  } else if (const int words = words_inside<4, N>((GLOBAL const E*)data, row, first)) {
    write_words<1>(vector, data + first, words);
  } else if (row.is_evenly_spaced()) {
    GLOBAL E* to = data + first * row.step;
    UNROLL for (int j = 0; j < N; ++j, to += row.step) {
      if (row.has(first, j)) store_aligned<1>(to, slice(vector, j));
    }
  } else {
    NO_UNROLL for (int j = 0; j < N; ++j) {
      Vector<E, 1> one = slice(vector, 0);
      UNROLL for (int k = 1; k < N; ++k) {
        if (k == j) one = slice(vector, k);
      }
      if (row.has(first + j)) store_aligned<1>(data + row.offset(first + j), one);
    }
  }
}

// It has two loads in flight. All the ranges are shifted to align the stores, since a store by
// element costs far more than such a load.
template <class Target, class Source, class Range>
FUNCTION void copy_vectors(Target to, Source from, Range share) {
  const i64 shift = to.aligned_start(), end = share.limit < to.size ? share.limit + shift : to.size;
  for (i64 j = share.at + shift; j < end; j += 2 * share.stride) {
    const i64 next = j + share.stride;
    const auto first = from.load(j);
    auto second = first;
    if (next < end) second = from.load(next);
    to.store(j, first);
    if (next < end) to.store(next, second);
  }
}

// The elements by which an address is past a multiple of 16 bytes.
template <class E>
FUNCTION int misalignment(GLOBAL const E* data) {
  return int(address_of(data) % 16 / sizeof(E));
}
