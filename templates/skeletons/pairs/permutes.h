// Moves between the lanes of the CPU's vectors: a gather of records by a transpose, and the
// compaction of a mask to indices.

#if __has_builtin(__builtin_shufflevector)
#define KW_PERMUTED(a, b, index) __builtin_shufflevector(a, b, (index)...)
#else
#define KW_PERMUTED(a, b, index) \
  Vector { ((index) < sizeof a / sizeof(A) ? a : b)[(index) % (sizeof a / sizeof(A))]... }
#endif

template <class A, int N, int... LANE>
struct Records : Records<A, N - 1, N - 1, LANE...> {};

template <class A, int... LANE>
struct Records<A, 0, LANE...> {
  enum { LANES = sizeof...(LANE), CHUNK = 16 / sizeof(A) };
  typedef typename Simd<A, LANES>::Vector Vector;

  // Lane l of columns[k] becomes record(l)[k], for each k below WIDTH rounded up to whole chunks of
  // 16 bytes. Loading chunks and transposing them is quicker than the gather instructions.
  template <int WIDTH, class Record>
  static FUNCTION void gather(Vector* columns, Record record) {
    UNROLL for (int first = 0; first < WIDTH; first += CHUNK) {
      Vector rows[CHUNK];
      UNROLL for (int r = 0; r < CHUNK; ++r)
        rows[r] = chunks(record, r, first);
      if constexpr (CHUNK == 4) {
        const Vector low = zip<0>(rows[0], rows[2]), high = zip<1>(rows[0], rows[2]);
        rows[2] = zip<0>(rows[1], rows[3]), rows[3] = zip<1>(rows[1], rows[3]);
        rows[0] = low, rows[1] = high;
      }
      UNROLL for (int r = 0; r < CHUNK / 2; ++r) {
        columns[first + 2 * r] = zip<0>(rows[r], rows[r + CHUNK / 2]);
        columns[first + 2 * r + 1] = zip<1>(rows[r], rows[r + CHUNK / 2]);
      }
    }
  }

  // One chunk of every CHUNK-th record, side by side.
  template <class Record>
  static FUNCTION Vector chunks(Record record, int lane, int first) {
    if constexpr (LANES == CHUNK) {
      return Simd<A, LANES>::at(record(lane) + first);
    } else {
      const auto low = Records<A, LANES / 2>::chunks(record, lane, first),
                 high = Records<A, LANES / 2>::chunks(record, lane + LANES / 2, first);
      return KW_PERMUTED(low, high, LANE);
    }
  }

  // Interleaves the lower or the upper half of each chunk of a with that of b.
  template <int HALF>
  static FUNCTION Vector zip(Vector a, Vector b) {
    return KW_PERMUTED(
        a, b, LANE % 2 * LANES + LANE / CHUNK * CHUNK + HALF * CHUNK / 2 + LANE % CHUNK / 2);
  }

  // A bit for each lane in which a comparison of vectors holds.
  template <class Mask>
  static FUNCTION u32 bits_of(Mask mask) {
#if defined(__SSE2__)
    if constexpr (sizeof mask == 16 && CHUNK == 4) return __builtin_ia32_movmskps(Vector(mask));
    if constexpr (sizeof mask == 16 && CHUNK == 2) return __builtin_ia32_movmskpd(Vector(mask));
#endif
#if defined(__AVX__)
    if constexpr (sizeof mask == 32 && CHUNK == 4) return __builtin_ia32_movmskps256(Vector(mask));
    if constexpr (sizeof mask == 32 && CHUNK == 2) return __builtin_ia32_movmskpd256(Vector(mask));
#endif
    mask &= Mask{1 << LANE...};
    return u32((mask[LANE] + ...));
  }
};

#undef KW_PERMUTED

// For each byte, the places of its set bits, and how many there are.
struct SetBits {
  alignas(32) i32 places[256][8] = {};
  u8 count[256] = {};

  constexpr SetBits() {
    for (int byte = 0; byte < 256; ++byte)
      for (int bit = 0; bit < 8; ++bit)
        if (byte >> bit & 1) places[byte][count[byte]++] = bit;
  }
};

constexpr SetBits SET_BITS;
