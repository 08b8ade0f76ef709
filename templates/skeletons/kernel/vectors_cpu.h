// A row's vectors on the CPU, where they are plain arrays, so that loops over them vectorise. `row`
// is an ArrayRow, and `data` its first element.

template <class E, int N>
struct Vector {
  E of[N];

  FUNCTION typename DTypeTraits<E>::Value operator[](int j) const {
    return kw::read_element(of + j);
  }
};

// No compiler vectorises f16's conversion instruction, so a load converts all the elements. That
// is compiled away if none is read.
template <int N>
struct Vector<f16, N> {
  f16 of[N];
  f32 widened[N];

  FUNCTION f32 operator[](int j) const { return widened[j]; }
};

template <class E, int N>
FUNCTION void make_readable(Vector<E, N>& vector) {
  if constexpr (is_same_type<E, f16>) {
    for (int j = widen_f16_vectors((const u16*)vector.of, vector.widened, N); j < N; ++j)
      vector.widened[j] = kw::read_element(vector.of + j);
  }
}

template <class E, class A, int N>
FUNCTION void round_into(Vector<E, N>& vector, const Values<A, N>& values) {
  int done = 0;
  if constexpr (is_same_type<E, f16> && is_same_type<A, f32>)
    done = narrow_f16_vectors(values.of, (u16*)vector.of, N);
  SIMD for (int j = done; j < N; ++j)
    kw::write_element(vector.of + j, values.of[j]);
}

// Copies at least one element, and fewer than LIMIT. Up to 64 bytes are two moves that overlap,
// which saves a call.
template <i64 LIMIT, class E, int BYTES = 32>
FUNCTION void copy_some(E* to, const E* from, u64 count) {
  constexpr u64 MOVED = BYTES / sizeof(E);
  if (BYTES == 32 && LIMIT > 2 * MOVED && count > 2 * MOVED) {
    __builtin_memmove((void*)to, from, count * sizeof(E));
  } else if (MOVED == 1 || (MOVED < LIMIT && count >= MOVED)) {
    typedef char Bytes __attribute__((vector_size(BYTES), aligned(1)));
    const Bytes head = *(const Bytes*)from, tail = *(const Bytes*)(from + count - MOVED);
    *(Bytes*)to = head, *(Bytes*)(to + count - MOVED) = tail;
  } else if constexpr (MOVED > 1) {
    copy_some<LIMIT, E, BYTES / 2>(to, from, count);
  }
}

template <template <class, class, int, bool, int> class Row, class S, class H, int TERMS, bool E,
          int N>
constexpr int terms_of(const Row<S, H, TERMS, E, N>&) {
  return TERMS;
}

// A row's elements from `first` on, as offsets from its start.
template <class Row>
FUNCTION KwSequence sequence_of(const Row& row, i64 first) {
  KwSequence found;
  found.first = row.is_evenly_spaced() ? first : row.skipped + first;
  found.rank = 0;
  for (int k = terms_of(row) - 1; k >= 0 && !row.is_evenly_spaced(); --k) {
    const KernelTerm& term = row.terms[k];
    i64 left = term.size, step = term.stride;
    for (int f = term.first_fold; f < term.first_fold + term.folds; ++f) {
      const KernelFold& fold = row.folds[f];
      const i64 size = i64(((__uint128_t(1) << (64 + fold.shift)) - 1) / fold.magic) + 1;
      found.axes[found.rank++] = {size, step};
      left /= size, step = i64(u64(fold.jump) + u64(step) * size);
    }
    if (left > 1) found.axes[found.rank++] = {left, step};
  }
  if (found.rank == 0) found.axes[found.rank++] = {row.size, row.step};
  return found;
}

// Fewer elements than this are not worth describing to kw_copy_sequence.
enum { SHORT_COPY = 24 };

// A vector of a row that has no step. Often its own elements have one.
template <int N, bool STORES, class E, class Row>
__attribute__((noinline)) void move_uneven(E* elements, E* data, const Row& row, i64 first,
                                           int count) {
  const Row part = row.part(first, count);
  data += part.start - row.start;
  if (N < SHORT_COPY || part.is_evenly_spaced()) {
    for (int j = 0; j < count; ++j)
      (STORES ? data[part.offset(j)] : elements[j]) = STORES ? elements[j] : data[part.offset(j)];
  } else if (const KwSequence vector = {0, 1, {{N, 1}}}, run = sequence_of(part, 0); STORES) {
    kw_copy_sequence(data, run, elements, vector, sizeof(E), count);
  } else {
    kw_copy_sequence(elements, vector, data, run, sizeof(E), count);
  }
}

// These are rare. They get copies, so that the usual path's variables can stay in registers.
template <int N, class E, class Row>
__attribute__((noinline)) Values<E, N> gather_vector(const E* data, const Row& row, i64 first,
                                                     E fill) {
  const int begin = row.before(0, first, N), end = row.before(row.size, first, N);
  Values<E, N> elements = kw::splat<N>(fill);
  if (row.is_evenly_spaced())
    for (int j = begin; j < end; ++j) elements.of[j] = data[(first + j) * row.step];
  else if (begin < end)
    move_uneven<N, false>(elements.of + begin, (E*)data, row, first + begin, end - begin);
  return elements;
}

template <int N, class E, class Row>
__attribute__((noinline)) void scatter_vector(const Values<E, N>& elements, E* data, const Row& row,
                                              i64 first) {
  const int begin = row.before(0, first, N), end = row.before(row.size, first, N);
  if (row.is_evenly_spaced())
    for (int j = begin; j < end; ++j) data[(first + j) * row.step] = elements.of[j];
  else if (begin < end)
    move_uneven<N, true>((E*)elements.of + begin, data, row, first + begin, end - begin);
}

// Whether the instruction set can load and store some of a register's lanes.
template <class E>
constexpr bool has_masks =
#if defined(__AVX512BW__)
    true;
#elif defined(__AVX2__)
    sizeof(E) >= 4;
#else
    false;
#endif

template <int N, class E, class Row>
FUNCTION Vector<E, N> read_vector(const E* data, Row row, i64 first, Vector<E, 1> fill) {
  typedef decltype(bits_of_size<sizeof(E)>()) Bits;
  Vector<E, N> vector;
  if (__builtin_expect(row.has_whole(first, N), true)) {
    *(Values<E, N>*)vector.of = *(const Values<E, N>*)(data + first);
  } else if (has_masks<E> && row.step == 1) {
    const int begin = row.before(0, first, N), end = row.before(row.size, first, N);
    const Bits *from = (const Bits*)data + first, other = bit_cast<Bits>(fill.of[0]);
    SIMD for (int j = 0; j < N; ++j)
      ((Bits*)vector.of)[j] = (j >= begin) & (j < end) ? from[j] : other;
  } else if (row.step == 1 && row.has(first)) {
    Values<E, N> tail = kw::splat<N>(fill.of[0]);
    copy_some<N>(tail.of, data + first, row.size - first);
    *(Values<E, N>*)vector.of = tail;
  } else {
    *(Values<E, N>*)vector.of = gather_vector<N>(data, Row(row), first, fill.of[0]);
  }
  make_readable(vector);
  return vector;
}

template <int N, class E, class Row>
FUNCTION void write_vector(E* data, Row row, i64 first, const Vector<E, N>& vector) {
  typedef decltype(bits_of_size<sizeof(E)>()) Bits;
  const Values<E, N>& elements = *(const Values<E, N>*)vector.of;
  if (__builtin_expect(row.has_whole(first, N), true)) {
    // Stores retire in order, so one that misses the cache would hold up those to the stack.
    for (u64 byte = 0; byte + 64 <= sizeof elements; byte += 64)
      __builtin_prefetch((const void*)(u64(data + first) + byte + 1024), 1);
    *(Values<E, N>*)(data + first) = elements;
  } else if (has_masks<E> && row.step == 1) {
    const int begin = row.before(0, first, N), end = row.before(row.size, first, N);
    SIMD for (int j = 0; j < N; ++j) {
      if ((j >= begin) & (j < end)) ((Bits*)data)[first + j] = ((const Bits*)elements.of)[j];
    }
  } else if (row.step == 1 && row.has(first)) {
    const Values<E, N> tail = elements;
    copy_some<N>(data + first, tail.of, row.size - first);
  } else {
    scatter_vector(Values<E, N>(elements), data, Row(row), first);
  }
}

template <class Target, class Source>
__attribute__((noinline)) void copy_strided(const Target to, const Source from, i64 first,
                                            i64 count) {
  const auto target = to.data + to.start;
  const auto source = (const typename Target::Element*)from.data + from.start;
  if (count >= SHORT_COPY)
    kw_copy_sequence(target, sequence_of(to, first), source, sequence_of(from, first),
                     sizeof(*target), count);
  else
    for (i64 j = first; j < first + count; ++j) target[to.offset(j)] = source[from.offset(j)];
}

template <class Target, class Source, class Range>
FUNCTION void copy_vectors(const Target& to, const Source& from, Range share) {
  const i64 first = share.at, end = min(share.limit, to.size);
  const bool moves_bits = is_same_type<typename Target::Element, typename Source::Element> &&
                          from.is_given && !from.is_wide && share.stride == Source::VECTOR_LENGTH;
  if (!__builtin_expect(moves_bits && (0 <= first) & (first < end) & (end <= from.size), true))
    for (const i64 j : share) to.store(j, from.load(j));
  else if (__builtin_expect(to.step == 1 && from.step == 1, true))
    copy_some<i64(1) << 62>(to.data + to.start + first,
                            (const typename Target::Element*)from.data + from.start + first,
                            end - first);
  else
    copy_strided(to, from, first, end - first);
}

// No access has to be aligned.
template <class E>
FUNCTION int misalignment(const E*) {
  return 0;
}
