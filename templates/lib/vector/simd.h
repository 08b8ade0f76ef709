// The CPU's SIMD registers, as GCC's vector extension. They have the width of the instruction set
// being compiled for, since compilers keep wider vectors in memory.

#if defined(__AVX512F__)
enum { SIMD_BYTES = 64, SIMD_REGISTERS = 32 };
#elif defined(__AVX__)
enum { SIMD_BYTES = 32, SIMD_REGISTERS = 16 };
#elif defined(__aarch64__)
enum { SIMD_BYTES = 16, SIMD_REGISTERS = 32 };
#else
enum { SIMD_BYTES = 16, SIMD_REGISTERS = 16 };
#endif

template <class A, int N = SIMD_BYTES / sizeof(A)>
struct Simd {
  static constexpr int COUNT = N;
  typedef A Vector __attribute__((vector_size(N * sizeof(A))));
  typedef A Unaligned __attribute__((vector_size(N * sizeof(A)), aligned(sizeof(A))));

  static FUNCTION const Unaligned& at(const A* place) { return *(const Unaligned*)place; }
  static FUNCTION Unaligned& at(A* place) { return *(Unaligned*)place; }

  // The horizontal sum.
  static FUNCTION A total(const Vector& v) {
    if constexpr (N == 2) {
      return v[0] + v[1];
    } else {
      typename Simd<A, N / 2>::Vector halves[2];
      __builtin_memcpy(halves, &v, sizeof v);
      return Simd<A, N / 2>::total(halves[0] + halves[1]);
    }
  }
};
