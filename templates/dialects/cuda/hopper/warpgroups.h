// What goes with wgmma, which four warps run together. Of its 64 x N sums, lane l of warp w has
// row 16 w + l / 4 + 8 (i / 2 % 2) and column 8 (i / 4) + 2 (l % 4) + i % 2 in its register i.

enum { WARPGROUP = 128 };

// Names a factor in swizzled boxes whose rows run along the depth. The next 16 of depth are
// K_MAJOR_STEP further.
FUNCTION u64 k_major_descriptor(u32 address) {
  return u64(0x40000040) << 32 | 1 << 16 | (address & 0x3ffff) >> 4;
}

// The same where each row of a box is 64 elements at one depth, and the next 64 are in a box that
// lies `tile_bytes` further.
FUNCTION u64 mn_major_descriptor(u32 address, u32 tile_bytes) {
  return u64(0x40000040) << 32 | tile_bytes << 12 | (address & 0x3ffff) >> 4;
}

enum { K_MAJOR_STEP = 32 / 16, MN_MAJOR_STEP = 16 * 128 / 16 };

// Precedes the first wgmma_async, and the first after other code has touched its registers.
FUNCTION void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FUNCTION void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING>
FUNCTION void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving a use of the sums across a wait.
template <int N>
FUNCTION void pin(float (&accum)[N]) {
  UNROLL for (int i = 0; i < N; ++i)
    asm volatile("" : "+f"(accum[i])::"memory");
}

// A warpgroup that only starts copies hands its registers to those that multiply.
template <int REGISTERS>
FUNCTION void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS>
FUNCTION void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// Stores four 8 x 8 matrices of 16 bits, each held as the sums are. Lanes 8 m to 8 m + 7 say where
// the rows of matrix m go.
FUNCTION void store_matrices(u32 to, u32 a, u32 b, u32 c, u32 d) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(a),
               "r"(b), "r"(c), "r"(d)
               : "memory");
}
