// What `x.row(...)` and `x.along<K>(...)` give: TERMS terms of an array, as one axis in C's order.

// The same elements in another type. Where that is their own, the bits are kept.
template <class To, int N>
FUNCTION void convert_into(LOCAL Vector<To, N>& to, Vector<To, N> from) {
  to = from;
}

template <class To, class From, int N>
FUNCTION void convert_into(LOCAL Vector<To, N>& to, Vector<From, N> from) {
  Values<typename DTypeTraits<From>::Value, N> values;
  UNROLL for (int j = 0; j < N; ++j)
    values.of[j] = from[j];
  round_into(to, values);
}

template <class To, class A, int N>
FUNCTION void convert_into(LOCAL Vector<To, N>& to, Values<A, N> from) {
  round_into(to, from);
}

template <class E>
struct WithoutConst {
  typedef E Type;
};
template <class E>
struct WithoutConst<const E> {
  typedef E Type;
};

// The array has elements of type Stored, or of Held if it `is_wide`. IS_EVEN says that they are
// surely `step` apart. LENGTH is that of a vector, unless a load names another.
template <class Stored, class Held, int TERMS, bool IS_EVEN, int LENGTH>
struct ArrayRow {
  typedef typename WithoutConst<Stored>::Type Element;
  typedef typename DTypeTraits<Held>::Value Value;
  enum { VECTOR_LENGTH = LENGTH };

  GLOBAL Stored* data;  // the array's
  i64 start;
  PARAMETER KernelTerm* terms;
  PARAMETER KernelFold* folds;
  bool is_given, is_wide;
  Value number;
  i64 size, step;           // the step is 0 if there is none
  bool has_step, is_short;  // if it is short, its size is below 2^31
  i64 skipped;              // the elements before a part that has no step

  FUNCTION void measure(bool is_dense, bool is_narrow) {
    is_short = is_dense && is_narrow;
    size = is_narrow ? i64(u32(terms[TERMS - 1].size)) : terms[TERMS - 1].size;
    step = is_dense ? 1 : terms[TERMS - 1].stride;
    has_step = IS_EVEN || terms[TERMS - 1].folds == 0;
    UNROLL for (int k = TERMS - 2; k >= 0; --k) {
      if (!is_dense && terms[k].size > 1) {
        if (size == 1) step = terms[k].stride;
        has_step &= terms[k].folds == 0 && terms[k].stride == step * size;
      }
      size *= terms[k].size;
    }
    if (!has_step) step = 0;
    size = per_lane(size);  // or a body with several rows runs out of AMD's scalar registers
    if (!is_dense) step = per_lane(step), start = per_lane(start);
  }

  FUNCTION bool is_evenly_spaced() const { return IS_EVEN || has_step; }
  FUNCTION bool has(i64 j) const { return u64(j) < u64(size); }

  // Whether it has any of `count` elements from `first` on; and if so, whether it has their jth.
  FUNCTION bool meets(i64 first, int count) const { return u64(first + count) < u64(size + count); }
  FUNCTION bool has(i64 first, int j) const {
    return is_short ? u32(first) + j < u32(size) : has(first + j);
  }

  // How many of `count` elements from `first` on come before `limit`.
  static FUNCTION int before(i64 limit, i64 first, int count) {
    return int(max(min(limit - first, i64(count)), i64(0)));
  }

  FUNCTION i64 offset(i64 j) const {
    if (is_evenly_spaced()) return j * step;
    i64 at = 0;
    j += skipped;
    UNROLL for (int k = TERMS - 1; k > 0; --k) {
      at += run_offset(terms[k], folds, j % terms[k].size);
      j /= terms[k].size;
    }
    return at + run_offset(terms[0], folds, j);
  }

  // Whether a vector of `count` elements is all inside, and contiguous. What it compares `first`
  // with is the same in each step of a loop.
  FUNCTION bool has_whole(i64 first, int count) const {
    return u64(first) < u64(step == 1 && size >= count ? size - count + 1 : 0);
  }

  FUNCTION ArrayRow part(i64 first, i64 count) const {
    ArrayRow cut = *this;
    cut.size = count;
    if (is_evenly_spaced()) {
      cut.start += first * step;
      return cut;
    }
    cut.skipped += first;
    // A part has a step after all if the fastest axis does not wrap round in it.
    if (TERMS == 1 && wraps_of(cut.skipped, folds[terms->first_fold]) ==
                          wraps_of(cut.skipped + count - 1, folds[terms->first_fold])) {
      cut.start += offset(first);
      cut.step = terms->stride, cut.has_step = true;
    }
    return cut;
  }

  FUNCTION auto operator()(i64 j) const {
    CHECK_INDEX("a row", 0, j, size);
    return element_at(data, start + offset(j));
  }

  FUNCTION i64 aligned_start() const {
    if (step != 1) return 0;
    return -(is_wide ? misalignment((GLOBAL const Held*)data + start)
                     : misalignment((GLOBAL const Element*)data + start));
  }

  template <int N = LENGTH>
  FUNCTION Vector<Held, N> load(i64 first, Value fill = 0) const {
    if (is_given && (is_wide || sizeof(Held) == sizeof(Element)))
      return read<N>((GLOBAL const Held*)data, first, fill);
    Vector<Held, N> vector;
    if (!is_given) {
      Values<Value, N> values;
      UNROLL for (int j = 0; j < N; ++j)
        values.of[j] = has(first + j) ? number : fill;
      round_into(vector, values);
      make_readable(vector);
    } else {
      convert_into(vector, read<N>((GLOBAL const Element*)data, first, fill));
    }
    return vector;
  }

  template <template <class, int> class Several, class A, int N>
  FUNCTION void store(i64 first, Several<A, N> values) const {
    Vector<Element, N> vector;
    convert_into(vector, values);
    write_vector(data + start, *this, first, vector);
  }

  // A thread's share of a copy of the whole row. The threads' ranges cover it in vectors.
  template <class Source, class Range>
  FUNCTION void copy(Source from, Range share) const {
    copy_vectors(*this, from, share);
  }

 private:
  FUNCTION Value element_at(GLOBAL const Element* array, i64 at) const {
    if (!is_given) return number;
    if (is_wide) return kw::read_element((GLOBAL const Held*)array + at);
    return Value(kw::read_element(array + at));
  }

  FUNCTION Slot<Element, Value> element_at(GLOBAL Element* array, i64 at) const {
    const Slot<Element, Value> slot = {array + at};
    return slot;
  }

  template <int N, class E>
  FUNCTION Vector<E, N> read(GLOBAL const E* from, i64 first, Value fill) const {
    const Values<Value, 1> value = {{fill}};
    Vector<E, 1> one;
    round_into(one, value);
    return read_vector<N>(from + start, *this, first, one);
  }
};
