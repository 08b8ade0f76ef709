// Finds neighbours with SIMD. Slots that follow one another in a row of cells form a cluster. The
// sites in the cells around its bounding box are copied once, as a structure of arrays, and each of
// its atoms then tests them all in one flat loop.

// Gets some of a slot's neighbours, in a fixed order. It may be called several times for a slot.
typedef void kw_Meet(const Job& job, int slot, const i32* others, int count, void* context);

class kw_ClusterSearch {
 public:
  // For those of a task's slots that have a bit in `wanted`.
  static void run(const Job& job, u64 wanted, kw_Meet* meet, void* context) {
    kw_ClusterSearch search(job, meet, context);
    for (; wanted; wanted &= wanted - 1)
      search.admit(job.block * kw::CPU_SLOTS + __builtin_ctzll(wanted));
    search.search_cluster();
  }

 private:
  enum {
    BLOCK = 8,  // candidates in consecutive slots, whose tests give one byte
    MOST_BLOCKS = 1024 / sizeof(acc),
    WIDTH = kw_lanes * sizeof(acc) > 32 ? kw_lanes / 2 : kw_lanes,
    ENOUGH_MEMBERS = 8,  // to repay the copy, whereas a longer cluster has more candidates
    MOST_CELLS = 8,
  };
  typedef kw::Records<acc, WIDTH> Lanes;
  typedef typename Lanes::Vector Vector;
  typedef decltype(as_bits(acc())) Bits;
  typedef typename kw::Simd<Bits, WIDTH>::Vector BitsVector;

  // Added to an atom's index, this gives the bits of a normal float that compares as the index
  // does. SSE2 cannot compare wide integers.
  static constexpr Bits NORMAL = Bits(1) << (sizeof(acc) == 4 ? 23 : 52);

  struct Member {
    Site site;
    Barred barred;
    int slot;
  };

  struct Block {
    Vector of[BLOCK / WIDTH][4];  // the coordinates of the image that is near, and the atom
  };

  kw_ClusterSearch(const Job& job, kw_Meet* meet, void* context)
      : job_(job), grid_(grid_of(job)), sites_(sites_of(job)), meet_(meet), context_(context) {}

  FUNCTION void admit(int slot) {
    const Site site = sites_[slot];
    const Cell cell = cell_of(grid_, site);
    const bool is_in_row = cell.of[1] == first_.of[1] && cell.of[2] == first_.of[2] &&
                           u32(cell.of[0] - first_.of[0]) < MOST_CELLS;
    if (!is_in_row || (members_ >= ENOUGH_MEMBERS && cell.of[0] != last_x_)) search_cluster();
    if (members_ == 0) first_ = cell, low_ = high_ = site;
    last_x_ = cell.of[0];
    UNROLL for (int k = 0; k < 3; ++k) {
      low_.of[k] = site.of[k] < low_.of[k] ? site.of[k] : low_.of[k];
      high_.of[k] = site.of[k] > high_.of[k] ? site.of[k] : high_.of[k];
    }
    member_[members_++] = {site, barred_from(job_, site.atom), slot};
  }

  FUNCTION Stretch stretch_along(int k, acc reach) const {
    const Stretch stretch = {cell_along(grid_, k, low_.of[k] - reach),
                             cell_along(grid_, k, high_.of[k] + reach), 0};
    if (u32(stretch.last - stretch.first) <= u32(grid_.cells[k] - 1)) return stretch;
    return {0, grid_.cells[k] - 1, 1};
  }

  FUNCTION acc squared_gap_along(int k, Stretch stretch, int cell) const {
    const acc start = acc(cell) * grid_.edge[k], above = start - high_.of[k],
              below = low_.of[k] - start - grid_.edge[k], gap = above > below ? above : below;
    return stretch.is_whole || gap < 0 ? 0 : gap * gap;
  }

  __attribute__((noinline)) void search_cluster() {
    if (members_ == 0) return;
    const Stretch widest = stretch_along(0, grid_.reach[0]), ys = stretch_along(1, grid_.reach[1]),
                  zs = stretch_along(2, grid_.reach[2]);
    is_whole_ = widest.is_whole | ys.is_whole | zs.is_whole;
    for (int z = zs.first; z <= zs.last; ++z) {
      for (int y = ys.first; y <= ys.last; ++y) {
        const acc left =
            grid_.reach_squared - squared_gap_along(1, ys, y) - squared_gap_along(2, zs, z);
        if (grid_.hashed)
          collect_row(widest, y, z);
        else if (left > 0)
          collect_row(stretch_along(0, sqrt(left)), y, z);
      }
    }
    test_candidates();
    members_ = 0;
  }

  // Cells that follow one another are one run of slots, until the box or the buckets wrap round.
  FUNCTION void collect_row(Stretch xs, int y, int z) {
    const i32* const starts = job_.list + job_.layout->parts.starts;
    for (int x = xs.first, run; x <= xs.last; x += run) {
      const Cell image = {{x, y, z}};
      Cell cell;
      acc shift[3];
      UNROLL for (int k = 0; k < 3; ++k)
        cell.of[k] = wrapped(grid_, k, image.of[k]), shift[k] = image_shift(grid_, k, image.of[k]);
      const int bucket = bucket_of(grid_, cell);
      run = min(xs.last - x + 1, grid_.buckets - bucket);
      if (grid_.cells[0] > 0) run = min(run, grid_.cells[0] - cell.of[0]);
      for (int first = starts[bucket], end = starts[bucket + run]; first < end; first += BLOCK) {
        u32 valid = (1u << min(end - first, int(BLOCK))) - 1;
        if (grid_.hashed) valid &= in_run(first, end, cell, run);
        if (valid) collect_block(first, valid, shift);
      }
    }
  }

  // The sites that do not merely share a bucket with these cells.
  FUNCTION u32 in_run(int first, int end, Cell from, int run) const {
    u32 bits = 0;
    for (int slot = first; slot < min(end, first + BLOCK); ++slot) {
      const Cell cell = cell_of(grid_, sites_[slot]);
      bits |= u32((u32(cell.of[0] - from.of[0]) < u32(run)) & (cell.of[1] == from.of[1]) &
                  (cell.of[2] == from.of[2]))
              << (slot - first);
    }
    return bits;
  }

  // The last block reads past the spare sites, into the list's next part.
  FUNCTION void collect_block(int first, u32 valid, const acc* shift) {
    if (blocks_ == MOST_BLOCKS) test_candidates();
    UNROLL for (int part = 0; part < BLOCK / WIDTH; ++part) {
      const acc* const from = (const acc*)(sites_ + first + part * WIDTH);
      Vector columns[4];
      Lanes::template gather<4>(columns, [&](int lane) { return from + 4 * lane; });
      UNROLL for (int k = 0; k < 3; ++k)
        block_[blocks_].of[part][k] = columns[k] + shift[k];
      block_[blocks_].of[part][3] = Vector(BitsVector(columns[3]) + NORMAL);
    }
    first_slot_[blocks_] = first, valid_[blocks_++] = u8(valid);
  }

  __attribute__((noinline)) void test_candidates() {
    i32 found[MOST_BLOCKS * BLOCK];
    for (const Member* member = member_; member < member_ + members_; ++member) {
      u8 near[MOST_BLOCKS];
      is_whole_ ? test<true>(*member, near) : test<false>(*member, near);
      if (const int count = compact(near, found)) meet_(job_, member->slot, found, count, context_);
    }
    blocks_ = 0;
  }

  // Where the cells go all round the box, the nearest image differs from member to member.
  template <bool IS_WHOLE>
  FUNCTION void test(const Member& member, u8* masks) const {
    const acc rounder = 1.5 * NORMAL, reach_squared = grid_.reach_squared;
    const acc lowest = __builtin_bit_cast(acc, member.barred.lowest + NORMAL),
              highest = __builtin_bit_cast(acc, member.barred.highest + NORMAL);
    const Site own = member.site;
    const Grid grid = grid_;
    for (int b = 0, blocks = blocks_; b < blocks; ++b) {
      u32 near = 0, suspects = 0;
      UNROLL for (int part = 0; part < BLOCK / WIDTH; ++part) {
        const Vector* const of = block_[b].of[part];
        Vector d[3];
        UNROLL for (int k = 0; k < 3; ++k) {
          d[k] = of[k] - own.of[k];
          if (IS_WHOLE) d[k] -= grid.box[k] * (d[k] * grid.inverse_box[k] + rounder - rounder);
        }
        const Vector squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
        near |= Lanes::bits_of(squared <= reach_squared) << part * WIDTH;
        suspects |= Lanes::bits_of((of[3] >= lowest) & (of[3] <= highest)) << part * WIDTH;
      }
      near &= valid_[b];
      if (__builtin_expect(suspects &= near, 0)) near ^= barred_among(member, b, suspects);
      masks[b] = u8(near);
    }
  }

  // Lists the slots whose bits are set, and gives their number.
  FUNCTION int compact(const u8* masks, i32* found) const {
    typedef kw::Simd<i32, kw::SIMD_BYTES == 16 ? 4 : 8> Slots;
    i32* next = found;
    for (int b = 0, blocks = blocks_; b < blocks; ++b) {
      const u32 near = masks[b];
      UNROLL for (int k = 0; k < BLOCK; k += Slots::COUNT)
        Slots::at(next + k) = Slots::at(kw::SET_BITS.places[near] + k) + first_slot_[b];
      next += kw::SET_BITS.count[near];
    }
    return int(next - found);
  }

  FUNCTION u32 barred_among(const Member& member, int block, u32 suspects) const {
    u32 barred = 0;
    for (; suspects; suspects &= suspects - 1) {
      const int bit = __builtin_ctz(suspects), slot = first_slot_[block] + bit;
      barred |= u32(slot == member.slot || is_barred(job_, member.barred, sites_[slot].atom))
                << bit;
    }
    return barred;
  }

  const Job& job_;
  const Grid grid_;
  const Site* const sites_;
  kw_Meet* const meet_;
  void* const context_;

  Member member_[kw::CPU_SLOTS];
  int members_ = 0;
  Site low_, high_;  // their bounding box
  Cell first_ = {};
  int last_x_ = 0;
  bool is_whole_;

  Block block_[MOST_BLOCKS];
  i32 first_slot_[MOST_BLOCKS];
  u8 valid_[MOST_BLOCKS];
  int blocks_ = 0;
};
