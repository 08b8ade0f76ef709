// A vector: N adjacent elements of an array in a thread's registers, with their conversions, loads
// and stores.

// The elements' bits, as in memory. Converting them only when they are used lets a thread issue all
// its loads before it waits for the first, and halves the registers that 16-bit data takes.
template <class E, int N>
struct Vector {
  u32 word[(N * sizeof(E) + 3) / 4];
};

template <int N>
FUNCTION float element(Vector<f16, N> vector, int j) {
  return widen_f16(vector.word[j / 2] >> j % 2 * 16);
}

template <int N>
FUNCTION float element(Vector<bf16, N> vector, int j) {
  return as_float(j % 2 ? vector.word[j / 2] & 0xffff0000u : vector.word[j / 2] << 16);
}

template <int N>
FUNCTION float element(Vector<f32, N> vector, int j) {
  return as_float(vector.word[j]);
}

// N numbers that are ready for arithmetic.
template <class A, int N>
struct Values {
  A of[N];
};

template <class A, int N>
FUNCTION void round_into(LOCAL Vector<f16, N>& vector, Values<A, N> values) {
  UNROLL for (int j = 0; j < N; j += 2)
    vector.word[j / 2] =
        narrow_f16(before_narrowing(values.of[j]), before_narrowing(values.of[(j + 1) % N]));
}

template <class A, int N>
FUNCTION void round_into(LOCAL Vector<bf16, N>& vector, Values<A, N> values) {
  UNROLL for (int j = 0; j < N; j += 2)
    vector.word[j / 2] =
        narrow_bf16(before_narrowing(values.of[j]), before_narrowing(values.of[(j + 1) % N]));
}

template <class A, int N>
FUNCTION void round_into(LOCAL Vector<f32, N>& vector, Values<A, N> values) {
  UNROLL for (int j = 0; j < N; ++j)
    vector.word[j] = as_bits(float(values.of[j]));
}

#if HAS_F64
template <int N>
FUNCTION double element(Vector<f64, N> vector, int j) {
  return as_double(vector.word[2 * j] | u64(vector.word[2 * j + 1]) << 32);
}

template <class A, int N>
FUNCTION void round_into(LOCAL Vector<f64, N>& vector, Values<A, N> values) {
  UNROLL for (int j = 0; j < N; ++j) {
    vector.word[2 * j] = u32(as_bits(double(values.of[j])));
    vector.word[2 * j + 1] = u32(as_bits(double(values.of[j])) >> 32);
  }
}
#endif

template <class E, int N>
FUNCTION Vector<f32, N> widen(Vector<E, N> vector) {
  Vector<f32, N> wide;
  UNROLL for (int j = 0; j < N; ++j)
    wide.word[j] = as_bits(element(vector, j));
  return wide;
}

// `slice` extracts element j as a vector of one. `place` inserts it, into a vector that starts as
// zeros.
template <class E, int N>
FUNCTION Vector<E, 1> slice(Vector<E, N> vector, int j) {
  Vector<E, 1> one;
  UNROLL for (int w = 0; w < int(sizeof(one) / 4); ++w)
    one.word[w] = vector.word[j * sizeof(E) / 4 + w];
  if (sizeof(E) == 2) one.word[0] = one.word[0] >> j % 2 * 16 & 0xffffu;
  return one;
}

template <class E, int N>
FUNCTION void place(LOCAL Vector<E, N>& vector, int j, Vector<E, 1> one) {
  if (sizeof(E) == 2) one.word[0] <<= j % 2 * 16;
  UNROLL for (int w = 0; w < int(sizeof(one) / 4); ++w)
    vector.word[j * sizeof(E) / 4 + w] |= one.word[w];
}

template <class E, int N>
struct VectorTraits {
  enum {
    WORDS = sizeof(Vector<E, N>) / 4,
    AT_ONCE = WORDS < 4 ? WORDS : 4,
    ALIGNMENT = N * sizeof(E) < 16 ? N * sizeof(E) : 16,
  };
};

template <int N, class E>
FUNCTION Vector<E, N> load_aligned(GLOBAL const E* from) {
  typedef VectorTraits<E, N> A;
  Vector<E, N> vector;
  if (A::ALIGNMENT == 2) {
    vector.word[0] = *(GLOBAL const u16*)from;
    return vector;
  }
  UNROLL for (int w = 0; w < A::WORDS; w += A::AT_ONCE) {
    const Words<A::AT_ONCE> words = load_words<A::AT_ONCE>((GLOBAL const u32*)from + w);
    UNROLL for (int i = 0; i < A::AT_ONCE; ++i)
      vector.word[w + i] = words.word[i];
  }
  return vector;
}

template <int N, class E>
FUNCTION void store_aligned(GLOBAL E* to, Vector<E, N> vector) {
  typedef VectorTraits<E, N> A;
  if (A::ALIGNMENT == 2) {
    *(GLOBAL u16*)to = u16(vector.word[0]);
    return;
  }
  UNROLL for (int w = 0; w < A::WORDS; w += A::AT_ONCE) {
    Words<A::AT_ONCE> words;
    UNROLL for (int i = 0; i < A::AT_ONCE; ++i)
      words.word[i] = vector.word[w + i];
    store_words<A::AT_ONCE>((GLOBAL u32*)to + w, words);
  }
}
