// Where a tile is, and which of its steps a block takes.

struct Piece {
  i64 batch, head, key_head, first_query;
  i64 first_step, end_step;
  i64 slot;  // negative for a whole tile
  int first_column;
};

FUNCTION Piece whole_tile(PARAMETER AttentionLayout& layout, bool causal, i64 tile) {
  PARAMETER Schedule& schedule = layout.schedule;
  const i64 band = divide(tile, schedule.slices);
  const i64 first_head =
      divide(divide(band, schedule.row_tiles), schedule.section) * schedule.section.size;
  const i64 within = band - first_head * schedule.row_tiles.size;
  const u32 heads = u32(min(schedule.section.size, layout.all_heads - first_head));
  const i64 from_end = heads == 1 ? within : i64(u32(within) / heads);
  const i64 head = first_head + within - from_end * heads;

  Piece piece;
  piece.batch = divide(head, layout.heads);
  piece.head = head - piece.batch * layout.heads.size;
  piece.key_head = divide(piece.head, layout.group);
  piece.first_query = (schedule.row_tiles.size - 1 - from_end) * schedule.rows;
  piece.first_column = int(tile - band * schedule.slices.size) * schedule.columns;
  const i64 seen = causal ? min(layout.keys, piece.first_query + schedule.rows) : layout.keys;
  piece.first_step = 0;
  piece.end_step = divide(seen + schedule.step.size - 1, schedule.step);
  piece.slot = -1;
  return piece;
}

// Jobs are the whole tiles, and then the shares. For a share, this is its piece that starts at step
// `from` of the tiles that are cut.
FUNCTION Piece piece_at(PARAMETER AttentionLayout& layout, bool causal, i64 job, i64 from) {
  PARAMETER Schedule& schedule = layout.schedule;
  const i64 share = job - schedule.whole, cut = share < 0 ? 0 : divide(from, schedule.pitch);
  Piece piece = whole_tile(layout, causal, min(job, schedule.whole) + cut);
  if (share >= 0) {
    const i64 origin = cut * schedule.pitch.size;
    piece.first_step = from - origin;
    piece.end_step = min(piece.end_step, (share + 1) * schedule.share.size - origin);
    piece.slot = share + cut;
  }
  return piece;
}

// For kernels with a block for each job, where no share crosses from one tile to the next.
FUNCTION Piece piece_of_block(PARAMETER AttentionLayout& layout, bool causal, i64 block) {
  return piece_at(layout, causal, block,
                  (block - layout.schedule.whole) * layout.schedule.share.size);
}

FUNCTION i64 offset_of(PARAMETER Strides& strides, i64 batch, i64 head, i64 token, i64 column) {
  return batch * strides.batch + head * strides.head + token * strides.token +
         column * strides.column;
}

FUNCTION i64 slot_offset(PARAMETER Schedule& schedule, i64 slot, int row, int part = 0) {
  return ((slot * schedule.slot_parts + part) * schedule.slot_rows.size + row) *
         (schedule.columns + SLOT_EXTRA);
}

// Online softmax with lazy rescaling: on GPUs a row's running max, `top`, is updated only when a
// score exceeds it by this much. So after the first steps the accumulators are seldom rescaled, and
// weights stay far below f16's limit.
enum { SLACK = 4 };

// What a row's scores are taken from before they are raised: its top one, unless all are masked.
FUNCTION acc origin_for(acc top) { return top == -infinity() ? acc(0) : top; }

// `size` is the sum of the sizes of a row's sums. Below this limit, merging pieces cannot overflow.
FUNCTION acc marked_total(acc total, acc size, PARAMETER AttentionLayout& layout) {
  return isfinite(size * 65536) && !(layout.doubts & DOUBTS_ALL) ? total : acc(not_a_number());
}

// What takes the place of 1 / total in a row with no weight.
FUNCTION acc inverse_of_nothing(PARAMETER AttentionLayout& layout) {
  return layout.doubts & DOUBTS_NO_WEIGHT ? not_a_number() : 0;
}

FUNCTION acc inverse_of_total(acc total, PARAMETER AttentionLayout& layout) {
  return total == 0 ? inverse_of_nothing(layout) : 1 / total;
}

FUNCTION acc scale_of(PARAMETER AttentionLayout& layout, PARAMETER Scalars& scalars) {
  return layout.scaled ? scalars.scale : 1 / sqrt(acc(max(layout.width, 1)));
}
