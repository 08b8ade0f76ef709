// The PTX of the tensor cores, and of the copies that feed them.

FUNCTION u32 shared_address(const void* pointer) { return u32(__cvta_generic_to_shared(pointer)); }

// Four 8 x 8 matrices of 16-bit elements. Lane 8 i + r names row r of matrix i.
template <bool TRANSPOSE>
FUNCTION void ldmatrix(u32* to, const void* row) {
#define KW_LDMATRIX(form)                                                              \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                    \
               : "r"(shared_address(row))                                              \
               : "memory")
  if (TRANSPOSE) {
    KW_LDMATRIX(".trans");
  } else {
    KW_LDMATRIX("");
  }
#undef KW_LDMATRIX
}

// Each takes the PTX manual's c0 and c1 as `top`, and its c2 and c3 as `bottom`.
#if __CUDA_ARCH__ < 800
FUNCTION void mma_m16n8k16(f16, float* top, float* bottom, const u32* a, const u32* b) {
  UNROLL for (int half = 0; half < 2; ++half)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        " {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(top[0]), "+f"(top[1]), "+f"(bottom[0]), "+f"(bottom[1])
        : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
}
#else
#define KW_MMA(element)                                                                        \
  FUNCTION void mma_m16n8k16(element, float* top, float* bottom, const u32* a, const u32* b) { \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." #element "." #element                         \
        ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                           \
        : "+f"(top[0]), "+f"(top[1]), "+f"(bottom[0]), "+f"(bottom[1])                         \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));                   \
  }
KW_MMA(f16)
KW_MMA(bf16)
#undef KW_MMA

// a b + c, for each half of the words.
#define KW_FMA(element)                                                              \
  FUNCTION u32 fma_pairs(element, u32 a, u32 b, u32 c) {                             \
    asm("fma.rn." #element "x2 %0, %1, %2, %3;" : "=r"(c) : "r"(a), "r"(b), "r"(c)); \
    return c;                                                                        \
  }
KW_FMA(f16)
KW_FMA(bf16)
#undef KW_FMA

// Each nibble of `choices` picks a byte of `low`, or from 4 to 7 of `high`.
FUNCTION u32 select_bytes(u32 low, u32 high, u32 choices) {
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(low) : "r"(low), "r"(high), "r"(choices));
  return low;
}

// base | (bits & mask). Given two constants, nvcc would make two instructions of it.
FUNCTION u32 insert_bits(u32 base, u32 bits, u32 mask) {
  asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(bits) : "r"(bits), "r"(mask), "r"(base));
  return bits;
}

#if __CUDA_ARCH__ >= 900
FUNCTION void mma_m16n8k4(double* top, double* bottom, double a0, double a1, double b) {
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
      " {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+d"(top[0]), "+d"(top[1]), "+d"(bottom[0]), "+d"(bottom[1])
      : "d"(a0), "d"(a1), "d"(b));
}
#endif

FUNCTION void mma_m8n8k4(double* c, double a, double b) {
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
      : "+d"(c[0]), "+d"(c[1])
      : "d"(a), "d"(b));
}

// Programmatic dependent launch: see Call::overlap_next_launch.
FUNCTION void let_later_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

FUNCTION void await_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

enum { HAS_ASYNC_COPY = 1 };

// Only a copy of 16 bytes can bypass L1 (.cg).
template <int BYTES, class E>
FUNCTION void copy_async(E* to, const E* from, bool inside = true) {
#define KW_COPY(cache)                                                                  \
  asm volatile("cp.async." cache                                                        \
               ".shared.global.L2::128B [%0], [%1], %2, %3;" ::"r"(shared_address(to)), \
               "l"(from), "n"(BYTES), "r"(inside ? BYTES : 0)                           \
               : "memory")
  if constexpr (BYTES == 16) {
    KW_COPY("cg");
  } else {
    KW_COPY("ca");
  }
#undef KW_COPY
}

FUNCTION void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int PENDING>
FUNCTION void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}
#endif
