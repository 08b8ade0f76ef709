// The copy engine (TMA), which moves the boxes of csrc/core/tensor_map.h. One thread starts a copy.
// A box lies at a multiple of 1024 in shared memory, and is named by its first element's indices,
// the fastest first.

struct alignas(64) TensorMap {
  u64 opaque[16];
};

// Where a box has the `chunk`th 16 bytes of a row.
FUNCTION u32 swizzled(int row, int chunk) { return row * 128 + ((chunk ^ row) & 7) * 16; }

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

// Puts this thread's writes to shared memory before what the copy engine or wgmma reads next.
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

// A box of windows along `rank` space axes: the element `shift` into each, from the one at `start`.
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
