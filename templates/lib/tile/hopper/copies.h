// Loads by TMA. A box is 128 bytes of each of its rows.

struct Producer {
  u64* faults;
  const TensorMap* maps;
  u32 full;   // the stage's mbarrier
  u32 bytes;  // that it has to expect
};

// A mapped array has at most 2^30 rows and columns.
FUNCTION u32 coordinate(i64 index) { return index == int(index) ? u32(index) : 1 << 30; }

// The two blocks of a cluster each multicast every other box.
template <bool MULTICAST, class E, int R, int C, class W>
FUNCTION void start_copy(Producer& producer, Shared<E, R, C> to, W from) {
  typedef SharedLayout<E, R, C> Stored;
  enum { SHARES = MULTICAST ? CLUSTER : 1 };
  const int height = from.box_rows, down = R / height;
  const TensorMap& map = producer.maps[from.load_map];
  const u32 row = from.is_row   ? 0
                  : from.height ? coordinate(from.row)
                                : 1 << 30,
            column = coordinate(from.column);
  UNROLL for (int first = 0; first < Stored::PANELS * down; first += SHARES) {
    const int box = first + blockIdx.x % SHARES;
    if (box >= Stored::PANELS * down || (from.is_row && box % down)) continue;
    const u32 place = shared_address(to.memory) + box * height * 128;
    const int j = column + box / down * Stored::WIDTH, i = row + box % down * height;
    if (SHARES == 1)
      tma_load(place, map, producer.full, j, i, from.plane[0], from.plane[1]);
    else
      tma_load_multicast(place, map, producer.full, j, i, from.plane[0], from.plane[1]);
  }
  producer.bytes += Stored::PANELS * (from.is_row ? 128 : Stored::PANEL_BYTES);
}

// From shared memory to registers, by ldmatrix.
template <int R, int C>
FUNCTION void load_registers(Group& group, Tile<f32, R, C>& to, Shared<T, R, C> from, bool is_row) {
  UNROLL for (int part = 0; part < R / SLAB * C / 16; ++part) {
    const int row = is_row ? 0 : part / (C / 16) * SLAB + group.warp * 16 + group.lane % 16;
    Vector<T, 8> vector;
    ldmatrix<false>(vector.word, from.at(row, part % (C / 16) * 16 + group.lane / 16 * 8));
    UNROLL for (int e = 0; e < 8; ++e)
      to.of[8 * part + e] = element(vector, e);
  }
}
