// Loads by TMA. A box is 128 bytes of each of its rows.

struct Producer {
  u64* faults;
  const TensorMap* maps;
  u32 full;   // the stage's mbarrier
  u32 bytes;  // that it has to expect
};

// A mapped array has at most 2^30 rows and columns.
FUNCTION int coordinate(i64 index) { return int(max(min(index, i64(1) << 30), -(i64(1) << 30))); }

// The two blocks of a cluster each multicast every other box.
template <bool MULTICAST, class E, int R, int C, class W>
FUNCTION void start_copy(Producer& producer, Shared<E, R, C> to, W from) {
  typedef SharedLayout<E, R, C> Stored;
  enum { SHARES = MULTICAST ? CLUSTER : 1 };
  const int down = R / from.box_rows;
  const TensorMap& map = producer.maps[from.load_map];
  const int row = from.height ? coordinate(from.row) : 1 << 30, column = coordinate(from.column);
  NO_UNROLL for (int box = blockIdx.x % SHARES; box < Stored::PANELS * down; box += SHARES) {
    const u32 place = shared_address(to.memory) + box * from.box_rows * 128;
    const int j = column + box / down * Stored::WIDTH, i = row + box % down * from.box_rows;
    if (SHARES == 1)
      tma_load(place, map, producer.full, j, i, from.plane[0], from.plane[1]);
    else
      tma_load_multicast(place, map, producer.full, j, i, from.plane[0], from.plane[1]);
  }
  producer.bytes += Stored::PANELS * Stored::PANEL_BYTES;
}
