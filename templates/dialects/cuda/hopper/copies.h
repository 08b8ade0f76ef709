// TMA: copies of a tile between shared memory and the array that a tensor map describes. One thread
// issues a copy. A tile is aligned to 1024 bytes in shared memory, and is named by its first
// element's coordinates, the fastest axis first.

FUNCTION void prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

// The bytes count towards `barrier`.
FUNCTION void tma_load(u32 to, const TensorMap& map, u32 barrier, int i, int j, int k) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%3, %4, %5}], [%2];" ::"r"(to),
      "l"(&map), "r"(barrier), "r"(i), "r"(j), "r"(k)
      : "memory");
}

FUNCTION void tma_load(u32 to, const TensorMap& map, u32 barrier, int i, int j, int k, int l) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(to),
      "l"(&map), "r"(barrier), "r"(i), "r"(j), "r"(k), "r"(l)
      : "memory");
}

// The same into both blocks of a cluster of two, at the same place and barrier in each.
FUNCTION void tma_load_multicast(u32 to, const TensorMap& map, u32 barrier, int i, int j, int k,
                                 int l) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::"
      "cluster "
      "[%0], [%1, {%3, %4, %5, %6}], [%2], %7;" ::"r"(to),
      "l"(&map), "r"(barrier), "r"(i), "r"(j), "r"(k), "r"(l), "h"(u16(3))
      : "memory");
}

// A proxy fence: makes this thread's writes to shared memory visible to later TMA and wgmma reads.
FUNCTION void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

FUNCTION void tma_store(u32 from, const TensorMap& map, int i, int j, int k, int l) {
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%1, {%2, %3, %4, %5}], [%0];" ::"r"(
          from),
      "l"(&map), "r"(i), "r"(j), "r"(k), "r"(l)
      : "memory");
}

FUNCTION void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until all but this thread's last PENDING commits have been read from shared memory.
template <int PENDING>
FUNCTION void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

// TMA's im2col mode, over `rank` space axes. For each convolution window from the one at `start`
// on, it loads the element at the filter offset `shift`.
FUNCTION void tma_load_im2col(u32 to, const TensorMap& map, u32 barrier, int rank, int channel,
                              const int (&start)[3], int image, const u16 (&shift)[3]) {
  if (rank == 1)
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%3, %4, %5}], [%2], {%6};" ::"r"(to),
        "l"(&map), "r"(barrier), "r"(channel), "r"(start[0]), "r"(image), "h"(shift[0])
        : "memory");
  else if (rank == 2)
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(to),
        "l"(&map), "r"(barrier), "r"(channel), "r"(start[0]), "r"(start[1]), "r"(image),
        "h"(shift[0]), "h"(shift[1])
        : "memory");
  else
    asm volatile(
        "cp.async.bulk.tensor.5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%3, %4, %5, %6, %7}], [%2], {%8, %9, %10};" ::"r"(to),
        "l"(&map), "r"(barrier), "r"(channel), "r"(start[0]), "r"(start[1]), "r"(start[2]),
        "r"(image), "h"(shift[0]), "h"(shift[1]), "h"(shift[2])
        : "memory");
}
