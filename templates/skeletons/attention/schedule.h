// Where a tile is, and which part of its keys a block takes.

struct AttentionPosition {
  i64 batch, head;
  int query, key, key_head;
};

// Which of its head's queries a row is, where heads may be packed.
FUNCTION int query_in_head(PARAMETER AttentionSchedule& schedule, u32 row) {
  return fast_divmod(row, schedule.queries);
}

// The first of the `window` keys before `end`.
FUNCTION int start_of_window(int end, int window) { return max(end, window) - window; }

struct AttentionCache {
  int length, first_end;  // of its filled keys, and just past the first query's place
};

FUNCTION AttentionCache full_cache(PARAMETER AttentionSchedule& schedule) {
  return {schedule.capacity, 1};
}

// A length that is out of range is a fault, and its queries see no key.
FUNCTION AttentionCache filled_cache(PARAMETER AttentionSchedule& schedule, i64 given) {
  const int length = u64(given) <= u64(schedule.capacity) ? int(given) : 0;
  return {length, length - int(schedule.queries.size) + 1};
}

struct AttentionTile {
  int number, batch, head, key_head, first_query, first_column;
};

// Causal tiles differ in length. The last section ends with its shortest, and each other one runs
// the opposite way to the next, so that blocks which take tiles in turn get equal sums.
FUNCTION AttentionTile attention_tile(PARAMETER AttentionSchedule& schedule, int number,
                                      bool has_slices = true) {
  u32 section = number;
  const int slice = has_slices ? fast_divmod(section, schedule.slices) : 0;
  u32 rank = fast_divmod(section, schedule.section_tiles);
  const int later = schedule.sections - 1 - section;
  u32 batch = section;
  if (schedule.section.size > 1)
    batch = section * u32(schedule.section.size) +
            fast_divmod(rank, later ? schedule.section : schedule.last_section);
  const int head = fast_divmod(batch, schedule.heads);
  const int row_tile = later % 2 ? rank : int(schedule.row_tiles.size) - 1 - rank;
  return {number,
          int(batch),
          head,
          int(divide_narrow(head, schedule.group)),
          row_tile * schedule.rows,
          slice * schedule.columns};
}

struct AttentionSplit {
  enum { WHOLE = -1, IDLE = -2 };
  int tile, first, end;  // in units of `pitch`
  int place;             // of its partial result in the workspace, or WHOLE or IDLE
};

// Blocks take the whole tiles, then each range's first split, and then its second, if it reaches
// another tile. Those last go backwards, so that a persistent kernel gives both to one SM.
FUNCTION AttentionSplit attention_split(PARAMETER AttentionSchedule& schedule, int block) {
  if (block < schedule.whole) return {block, 0, 0, AttentionSplit::WHOLE};
  const int pitch = int(schedule.pitch.size), length = int(schedule.range.size);
  const int later = block - schedule.whole, is_second = later >= schedule.ranges;
  const int range = is_second ? 2 * schedule.ranges - 1 - later : later;
  const int cut = int(divide_narrow(range * length, schedule.pitch)) + is_second;
  const int first = range * length - cut * pitch, end = min(first + length, pitch);
  if (schedule.whole + cut >= schedule.tiles || end <= 0) return {0, 0, 0, AttentionSplit::IDLE};
  return {schedule.whole + cut, max(first, 0), end, range + cut};
}

// What a block does.
struct AttentionWork {
  AttentionTile tile;
  AttentionCache cache;
  int start, end;                // of the keys that some query sees
  int shared_start, shared_end;  // and of those that all do
  int first_key, steps, place;   // of its split

  // TMA loads whole tiles. If they `end_together` with the keys, none reaches a cache's empty
  // slots, whose NaN would need the second path.
  template <u32 KEYS>
  FUNCTION void take(PARAMETER AttentionSchedule& schedule, AttentionSplit split,
                     bool end_together) {
    steps = (max(end - start, 0) + KEYS - 1) / KEYS, place = split.place;
    first_key = end_together ? end - steps * int(KEYS) : start;
    if (place != AttentionSplit::WHOLE) {
      const int unit = divide_narrow(steps + int(schedule.pitch.size) - 1, schedule.pitch);
      const int skipped = min(split.first * unit, steps);
      first_key += skipped * KEYS, steps = min(split.end * unit, steps) - skipped;
    }
#if defined(__AMDGCN__)  // which has few scalar registers, and on RDNA no vector ones to spare
    cache = {per_lane(cache.length), per_lane(cache.first_end)};
    start = per_lane(start), end = per_lane(end), tile.number = per_lane(tile.number);
    shared_start = per_lane(shared_start), shared_end = per_lane(shared_end);
    if (WARP == 64) {
      tile.batch = per_lane(tile.batch), tile.head = per_lane(tile.head);
      tile.key_head = per_lane(tile.key_head);
    }
#elif defined(__CUDA_ARCH__) && !defined(KW_SIMULATED)
    // Or nvcc works these out again for each load, which a producer thread has no time for.
    asm volatile(""
                 : "+r"(tile.batch), "+r"(tile.head), "+r"(tile.key_head), "+r"(tile.first_query),
                   "+r"(tile.first_column));
#endif
  }
};

// Beyond these scales, a product's overflow can hide as a score of -inf beside finite ones.
template <class A>
FUNCTION bool is_extreme_scale(A scale) {
  return scale != 0 && !(abs(scale) > A(1e-20f) && abs(scale) < A(1e20f));
}

// Lambert's continued fraction. It is slow, but unlike tanh has no constants to keep in registers.
template <class A>
FUNCTION A tanh_by_fraction(A x) {
  if (abs(x) > 20) return copysign(A(1), x);
  A rest = 101;
  NO_UNROLL for (int odd = 99; odd > 0; odd -= 2)
    rest = odd + x * x / rest;
  return x / rest;
}
