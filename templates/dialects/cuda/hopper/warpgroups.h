// What goes with wgmma, which a warpgroup of four warps runs together. Of its 64 x N accumulators,
// lane l of warp w has row 16 w + l / 4 + 8 (i / 2 % 2) and column 8 (i / 4) + 2 (l % 4) + i % 2 in
// its register i.

// Precedes the first wgmma_async, and the first after other code has touched its registers.
FUNCTION void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FUNCTION void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING>
FUNCTION void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving a use of the accumulators across a wait.
template <int N>
FUNCTION void pin(float (&accum)[N]) {
  UNROLL for (int i = 0; i < N; ++i)
    asm volatile("" : "+f"(accum[i])::"memory");
}

template <int N>
FUNCTION void pin(i32 (&accum)[N]) {
  UNROLL for (int i = 0; i < N; ++i)
    asm volatile("" : "+r"(accum[i])::"memory");
}

// For warp specialisation: the producer warpgroup gives up registers, and the consumers take them.
template <int REGISTERS>
FUNCTION void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS>
FUNCTION void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// True in one lane of a converged warp. Under it, ptxas needs no loop over lanes round a TMA copy.
FUNCTION bool elect_one() {
  u32 is_elected;
  asm volatile("{ .reg .pred own; elect.sync _|own, 0xffffffff; selp.u32 %0, 1, 0, own; }"
               : "=r"(is_elected));
  return is_elected;
}

// stmatrix: stores four 8 x 8 matrices of 16-bit elements, each in the accumulators' layout. Lanes
// 8 m to 8 m + 7 give the addresses of matrix m's rows.
template <bool TRANSPOSE = false>
FUNCTION void store_matrices(u32 to, u32 a, u32 b, u32 c, u32 d) {
#define KW_STMATRIX(form)                                       \
  asm volatile("stmatrix.sync.aligned.m8n8.x4" form             \
               ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to), \
               "r"(a), "r"(b), "r"(c), "r"(d)                   \
               : "memory")
  if (TRANSPOSE) {
    KW_STMATRIX(".trans");
  } else {
    KW_STMATRIX("");
  }
#undef KW_STMATRIX
}
