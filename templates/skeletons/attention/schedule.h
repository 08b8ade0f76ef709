// Where a tile is, and which part of its keys a block takes.

struct AttentionPosition {
  i64 batch, head;
  int query, key;
};

struct AttentionTile {
  int number, batch, head, key_head, first_query, first_column;
};

// Causal tiles differ in length. The last section ends with its shortest, and each other one runs
// the opposite way to the next, so that blocks which take tiles in turn get equal sums.
FUNCTION AttentionTile attention_tile(PARAMETER AttentionSchedule& schedule, int number) {
  u32 section = number;
  const int slice = fast_divmod(section, schedule.slices);
  u32 rank = fast_divmod(section, schedule.section_tiles);
  const int later = schedule.sections - 1 - section;
  u32 batch = section * u32(schedule.section.size) +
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
  int start, end;                // of the keys that some query sees
  int shared_start, shared_end;  // and of those that all do
  int first_key, steps, place;   // of its split

  template <u32 KEYS>
  FUNCTION void take(PARAMETER AttentionSchedule& schedule, AttentionSplit split) {
    first_key = start, steps = (max(end - start, 0) + KEYS - 1) / KEYS, place = split.place;
    if (place != AttentionSplit::WHOLE) {
      const int unit = divide_narrow(steps + int(schedule.pitch.size) - 1, schedule.pitch);
      const int skipped = min(split.first * unit, steps);
      first_key += skipped * KEYS, steps = min(split.end * unit, steps) - skipped;
    }
#if defined(__CUDA_ARCH__) && !defined(KW_SIMULATED)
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
