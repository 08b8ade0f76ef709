// mbarriers, named barriers and clusters. Shared memory is addressed by 32-bit shared-space
// addresses.

FUNCTION u32 shared_address(const void* pointer) { return u32(__cvta_generic_to_shared(pointer)); }

// A phase of a barrier ends when `arrivals` threads have arrived, and the bytes that they said to
// expect have been copied.
FUNCTION void mbarrier_init(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

// Makes new mbarriers visible. Call it after the last mbarrier_init, and then synchronise the block
// or cluster.
FUNCTION void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

FUNCTION void arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

FUNCTION void arrive_expecting(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

// Arrives at the same barrier of another block of the cluster.
FUNCTION void arrive_in_block(u32 barrier, u32 rank) {
  asm volatile(
      "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1; "
      "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier),
      "r"(rank)
      : "memory");
}

// Waits until a phase of this parity has ended. On a new barrier, parity 1 passes at once.
FUNCTION void mbarrier_wait(u32 barrier, u32 parity) {
  asm volatile(
      "{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; "
      "@!ended bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// One of the block's numbered barriers, 1 to 15, for `threads` of its threads.
FUNCTION void named_barrier(int number, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(threads) : "memory");
}

// The same, and says whether any of those threads voted true.
FUNCTION bool any_at_named_barrier(int number, int threads, bool vote) {
  u32 any;
  asm volatile(
      "{ .reg .pred own, some; setp.ne.u32 own, %3, 0; bar.red.or.pred some, %1, %2, own; "
      "selp.u32 %0, 1, 0, some; }"
      : "=r"(any)
      : "r"(number), "r"(threads), "r"(u32(vote))
      : "memory");
  return any;
}

FUNCTION void arrive_at_named_barrier(int number, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(number), "r"(threads) : "memory");
}

FUNCTION void cluster_barrier() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}
