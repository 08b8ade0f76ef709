// The thread that picks a block's pieces and starts their copies, in the order of their use: a
// step's keys are multiplied together with the values of the step before.
template <class Tile>
struct Loader {
  const Buffers<Tile>& buffers;
  const HopperLayout& layout;
  Stage q_stage, stage, v_stage;
  u32 posted = 0;

  struct Place {
    int column, token, head, batch;
  };
  Place owed = {-1};  // the values of the last step

  template <int BOXES, int ROWS>
  FUNCTION void fill(Stream stream, Stage stage, const MappedArray& array, Place at,
                     int rows = ROWS) const {
    const u32 full = buffers.full(stream, stage.index), to = buffers.at(stream, stage.index);
    const int head = at.head * array.has_heads, batch = at.batch * array.has_batch;
    arrive_expecting(full, BOXES * rows * 128);
    NO_UNROLL for (int box = 0; box < BOXES; ++box) {
      tma_load(to + box * ROWS * 128, array.map, full, at.column + 64 * box, at.token, head, batch);
    }
  }

  FUNCTION void await_room(Stream stream, Stage stage) const {
    mbarrier_wait(buffers.free(stream, stage.index), stage.parity ^ 1);
  }

  FUNCTION void load_owed_values() {
    if (owed.column < 0) return;
    await_room(VALUES, v_stage);
    fill<Tile::V_BOXES, Tile::KEYS>(VALUES, v_stage, layout.v, owed);
    v_stage.advance(buffers.stages);
  }

  FUNCTION void load(const Piece& piece) {
    const int batch = piece.batch, head = piece.head, key_head = piece.key_head;
    const int query = piece.first_query, end = piece.end_step;
    await_room(QUERIES, q_stage);
    buffers.board.pieces[posted++ % POSTED] = piece;
    fill<Tile::BOXES, Tile::ROWS>(QUERIES, q_stage, layout.q, {0, query, head, batch});
    q_stage.advance(Tile::Q_STAGES);
    NO_UNROLL for (int step = piece.first_step; step < end; ++step) {
      const int key = step * Tile::KEYS;
      await_room(KEYS, stage);
      fill<Tile::BOXES, Tile::KEYS>(KEYS, stage, layout.k, {0, key, key_head, batch});
      load_owed_values();
      owed = {piece.first_column, key, key_head, batch};
      if (Tile::TAKES_MASK && layout.problem.masked) {
        const bool has_rows = buffers.mask_has_rows;
        await_room(MASKS, stage);
        fill<Tile::KEYS / 64, Tile::ROWS>(MASKS, stage, layout.mask,
                                          {key, has_rows ? query : 0, head, batch},
                                          has_rows ? Tile::ROWS : 1);
      }
      stage.advance(buffers.stages);
    }
  }

  FUNCTION void run(bool causal, u32* counter) {
    const Schedule& schedule = layout.problem.schedule;
    const u32 worker = blockIdx.x, workers = gridDim.x;
    const u32 share = schedule.share.size,
              cut_steps = (schedule.tiles - schedule.whole) * schedule.pitch.size;
    u32 tile = worker, from = worker * share;
    NO_UNROLL while (tile < schedule.whole || from < min((worker + 1) * share, cut_steps)) {
      const bool is_whole = tile < schedule.whole;
      const Piece piece =
          piece_at(layout.problem, causal, is_whole ? tile : schedule.whole + worker, from);
      if (!is_whole) from += piece.end_step - piece.first_step;
      load(piece);
      if (is_whole) tile = workers + (layout.on_call ? atomicAdd(counter, 1) : tile);
    }
    load_owed_values();
    await_room(QUERIES, q_stage);
    buffers.board.pieces[posted % POSTED].end_step = 0;
    arrive(buffers.full(QUERIES, q_stage.index));
  }
};
