// Both of a tile's products, with a query in each lane. One factor is read a number at a time, so
// neither k nor v has to be rearranged.

enum {
  LANES = CPU_TILE_BYTES / sizeof(acc),
  REGISTER_LANES = Simd<acc>::COUNT,
  HELD_LINES = SIMD_REGISTERS / 4,
};

typedef Simd<acc>::Vector Register;

struct alignas(64) Line {
  acc of[LANES];
};

FUNCTION Register unless_hidden(acc number, Register weights) {
  typedef decltype(weights < weights) Bits;
  return (Register)((Bits)(number - Register{}) & ((Bits)weights != (Bits)-Register{}));
}

struct Factor {
  const acc* numbers;
  i64 line_stride, depth_stride;
};

// If SKIPS, a lane of b that is -0 adds nothing, whatever it meets.
template <int LINES, bool SKIPS>
FUNCTION void multiply_lines(Line* to, const Line* fade, Factor a, const Line* b, int depth,
                             int lane) {
  Register sums[LINES][2] = {};
  for (int d = 0; d < depth; ++d, a.numbers += a.depth_stride) {
    const Register* lanes = (const Register*)(b[d].of + lane);
    _Pragma("GCC unroll 8") for (int i = 0; i < LINES; ++i) {
      const acc number = a.numbers[i * a.line_stride];
      sums[i][0] += (SKIPS ? unless_hidden(number, lanes[0]) : number - Register{}) * lanes[0];
      sums[i][1] += (SKIPS ? unless_hidden(number, lanes[1]) : number - Register{}) * lanes[1];
    }
  }
  _Pragma("GCC unroll 16") for (int i = 0; i < 2 * LINES; ++i) {
    Register& sum = ((Register*)(to[i / 2].of + lane))[i % 2];
    sum = fade ? sum * ((const Register*)(fade->of + lane))[i % 2] + sums[i / 2][i % 2]
               : sums[i / 2][i % 2];
  }
}

// to = to * fade + a b in the first `lanes`, or just a b if there is no `fade`.
template <bool SKIPS = false>
__attribute__((noinline)) void multiply(Line* to, const Line* fade, Factor a, const Line* b,
                                        int lines, int depth, int lanes) {
  for (int lane = 0; lane < lanes; lane += 2 * REGISTER_LANES) {
    const auto from = [&](int i) {
      return Factor{a.numbers + i * a.line_stride, a.line_stride, a.depth_stride};
    };
    int i = 0;
    for (; i + HELD_LINES <= lines; i += HELD_LINES)
      multiply_lines<HELD_LINES, SKIPS>(to + i, fade, from(i), b, depth, lane);
    for (; i < lines; ++i) multiply_lines<1, SKIPS>(to + i, fade, from(i), b, depth, lane);
  }
}

FUNCTION acc dot(const acc* a, const acc* b, int count) {
  Register sums = {};
  int i = 0;
  for (; i + REGISTER_LANES <= count; i += REGISTER_LANES)
    sums += Simd<acc>::at(a + i) * Simd<acc>::at(b + i);
  acc sum = 0;
  _Pragma("omp simd reduction(+ : sum)") for (int lane = 0; lane < REGISTER_LANES; ++lane) sum +=
      sums[lane];
  for (; i < count; ++i) sum += a[i] * b[i];
  return sum;
}
