// Stands in for templates/dialects/cuda/hopper/warpgroups.h, which is PTX.

FUNCTION void wgmma_fence() { kw_sim_wgmma_fence(); }
FUNCTION void wgmma_commit() { kw_sim_wgmma_commit(); }

template <int PENDING>
FUNCTION void wgmma_wait() {
  kw_sim_wgmma_wait(PENDING);
}

template <class Accumulator, int N>
FUNCTION void pin(Accumulator (&)[N]) {}

template <int REGISTERS>
FUNCTION void shrink_registers() {
  kw_sim_set_registers(REGISTERS);
}

template <int REGISTERS>
FUNCTION void grow_registers() {
  kw_sim_set_registers(REGISTERS);
}

FUNCTION bool elect_one() { return threadIdx.x % 32 == 0; }

template <bool TRANSPOSE = false>
FUNCTION void store_matrices(u32 to, u32 a, u32 b, u32 c, u32 d) {
  const u32 registers[] = {a, b, c, d};
  kw_sim_stmatrix(kw_sim_shared_pointer(to), registers, TRANSPOSE);
}
