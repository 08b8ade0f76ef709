// What a warpgroup does with its 64 queries of each piece.

template <class Tile>
struct Warpgroup {
  static constexpr int SCORES = Tile::KEYS / 2, SUMS = Tile::COLUMNS / 2;

  const Buffers<Tile>& buffers;
  const AttentionLayout& problem;
  const int group;
  float scores[SCORES], sums[SUMS];
  u32 weights[Tile::KEYS / 16][4], queries[Tile::HOLDS_Q ? Tile::WIDTH / 16 : 1][4];

  FUNCTION static int lane() { return threadIdx.x % WARP; }
  FUNCTION static int warp_row() { return (threadIdx.x - WARPGROUP) / WARP * 16; }
  // The first of this lane's two rows, which are 8 apart.
  FUNCTION static int lane_row() { return warp_row() + lane() / 4; }

  // The warp's rows by the `block`th 16 columns of a buffer, in the order of wgmma's registers.
  FUNCTION static void load_block(u32 (&to)[4], u32 buffer, int block, bool has_rows = true) {
    const int row = has_rows ? warp_row() + lane() % 16 : 0;
    const u32 from =
        buffer + block / 4 * Tile::ROWS * 128 + swizzled(row, block % 4 * 2 + lane() / 16);
    ldmatrix<false>(to, __cvta_shared_to_generic(from));
  }

  FUNCTION void hold_queries(Stage stage) {
    UNROLL for (int d = 0; d < Tile::WIDTH / 16; ++d)
      load_block(queries[d], buffers.at(QUERIES, stage.index), d);
  }

  FUNCTION void start_scores(Stage q_stage, Stage stage) {
    const u64 q = k_major_descriptor(buffers.at(QUERIES, q_stage.index) + group * 64 * 128);
    const u64 k = k_major_descriptor(buffers.at(KEYS, stage.index));
    UNROLL for (int d = 0; d < Tile::WIDTH / 16; ++d) {
      const u64 b = k + d / 4 * Tile::KEYS * 8 + d % 4 * K_MAJOR_STEP;
      if constexpr (Tile::HOLDS_Q)
        wgmma_async<0>(scores, queries[d], b, d > 0);
      else
        wgmma_async<0, 0>(scores, q + d / 4 * Tile::ROWS * 8 + d % 4 * K_MAJOR_STEP, b, d > 0);
    }
    wgmma_commit();
  }

  FUNCTION void start_sums(Stage stage, bool adds) {
    const u64 v = mn_major_descriptor(buffers.at(VALUES, stage.index), Tile::KEYS * 128);
    UNROLL for (int j = 0; j < Tile::KEYS / 16; ++j)
      wgmma_async<1>(sums, weights[j], v + j * MN_MAJOR_STEP, adds || j > 0);
    wgmma_commit();
  }

  FUNCTION void add_mask(Stage stage, float scale) {
    buffers.await(MASKS, stage);
    UNROLL for (int j = 0; j < Tile::KEYS / 16; ++j) {
      Vector<T, 8> terms;
      load_block(terms.word, buffers.at(MASKS, stage.index), j, buffers.mask_has_rows);
      UNROLL for (int i = 0; i < 8; ++i)
        scores[8 * j + i] = fma(scores[8 * j + i], scale, element(terms, i));
    }
    buffers.release(MASKS, stage);
  }

  // Hides the keys past the last and, if causal, those past each query.
  FUNCTION void hide_keys(const Piece& piece, int first_key, bool causal) {
    const int keys = problem.keys, query = int(piece.first_query) + lane_row();
    UNROLL for (int r = 0; r < 2; ++r) {
      const int seen = (causal ? min(keys, query + 8 * r + 1) : keys) - first_key - lane() % 4 * 2;
      UNROLL for (int i = 0; i < SCORES; ++i) {
        if (row_of(i) == r && i / 4 * 8 + i % 2 >= seen) scores[i] = -infinity();
      }
    }
  }

  FUNCTION static u32 narrowed(float low, float high) {
    Vector<T, 2> pair;
    round_into(pair, Values<float, 2>{{low, high}});
    return pair.word[0];
  }

  FUNCTION void narrow_weights() {
    UNROLL for (int i = 0; i < SCORES; i += 2)
      weights[i / 8][i / 2 % 4] = narrowed(scores[i], scores[i + 1]);
  }

  // `unit` is what a score of 1 is worth.
  FUNCTION void store(const Piece& piece, const RunningSoftmax& softmax, float unit, T* result,
                      float* partials) const {
    UNROLL for (int r = 0; r < 2; ++r) {
      float total = softmax.total[r];
      if (problem.doubts) {
        float sizes[2] = {};
        UNROLL for (int i = 2 * r; i < SUMS; i += 4)
          sizes[0] += abs(sums[i]), sizes[1] += abs(sums[i + 1]);
        total = marked_total(total, sizes[0] + sizes[1], problem);
      }
      total += shuffle_xor(total, 1);
      total += shuffle_xor(total, 2);
      const int row = lane_row() + 8 * r, query = int(piece.first_query) + row;
      const bool exists = query < int(problem.queries);
      if (piece.slot < 0) {
        T* to = result + offset_of(problem.result, piece.batch, piece.head, query, 0) +
                piece.first_column;
        const float inverse = total == 0 ? inverse_of_nothing(problem) : __fdividef(1, total);
        if (isnan(inverse) & exists & problem.flags_marks) ((u32*)partials)[1] = 1;
        store_row(to, r, inverse, exists ? problem.value_width - piece.first_column : 0);
      } else if (exists) {
        float* to = partials + slot_offset(problem.schedule, piece.slot, row);
        UNROLL for (int i = 2 * r; i < SUMS; i += 4)
          *(float2*)(to + i / 4 * 8 + lane() % 4 * 2) = {sums[i], sums[i + 1]};
        *(float2*)(to + Tile::COLUMNS) = {softmax.top[r] * unit, total};
      }
    }
  }

  // Neighbouring lanes trade pairs, so that four of them write a whole sector of 32 bytes.
  FUNCTION void store_row(T* to, int r, float factor, int count) const {
    const bool odd = lane() & 1;
    const int column = (odd ? 8 : 0) + (lane() & 2) * 2;
    to += column;
    count -= column;
    asm("" : "+l"(to));  // or it is worked out again for each store, behind a branch
    __builtin_assume(__isGlobal(to));
    UNROLL for (int j = 0; j < Tile::COLUMNS / 16; ++j) {
      const float* own = sums + 8 * j + 2 * r;
      const u32 left = narrowed(own[0] * factor, own[1] * factor),
                right = narrowed(own[4] * factor, own[5] * factor);
      const u32 traded = shuffle_xor(odd ? left : right, 1);
      const Words<2> words = {{odd ? traded : left, odd ? right : traded}};
      if (16 * j < count) store_words<2>((u32*)(to + 16 * j), words);
    }
  }
};

// Each round multiplies one step's keys and the last step's values, even where that step was
// another piece's. The warpgroups start their products in turn, so that one's softmax falls in the
// others' products.
template <class Tile>
FUNCTION void multiply_tiles(const Buffers<Tile>& buffers, int group, T* result, float* partials,
                             const Scalars& scalars, const AttentionLayout& problem) {
  const bool masked = Tile::TAKES_MASK && problem.masked;
  const float scale = problem.scaled ? scalars.scale : rsqrt(float(problem.width));
  const float unit = masked ? 1 : scale;
  const int own_turn = 1 + group, next_turn = 1 + (group + 1) % Tile::GROUPS;
  if (next_turn == 1) arrive_at_named_barrier(next_turn, 2 * WARPGROUP);

  Warpgroup<Tile> own = {buffers, problem, group};
  RunningSoftmax softmax = {unit * LOG2_E};
  Stage q_stage, stage, v_stage;
  bool adds = false, has_weights = false;
  u32 taken = 0;
  for (;; ++taken, q_stage.advance(Tile::Q_STAGES)) {
    buffers.await(QUERIES, q_stage);
    const Piece& piece = buffers.board.pieces[taken % POSTED];
    const int first = uniform(piece.first_step), end = uniform(piece.end_step);
    if (end == 0) break;
    const int first_query = uniform(piece.first_query) + 64 * group;
    const int first_edge =
        (scalars.causal ? min(int(problem.keys), first_query + 1) : int(problem.keys)) / Tile::KEYS;
    if constexpr (Tile::HOLDS_Q) own.hold_queries(q_stage);

    NO_UNROLL for (int step = first; step < end; ++step) {
      buffers.await(KEYS, stage);
      named_barrier(own_turn, 2 * WARPGROUP);
      wgmma_fence();
      own.start_scores(q_stage, stage);
      if (has_weights) buffers.await(VALUES, v_stage);
      wgmma_fence();
      own.start_sums(v_stage, adds);  // in the very first round these mean nothing, and are dropped
      arrive_at_named_barrier(next_turn, 2 * WARPGROUP);

      wgmma_wait<1>();
      pin(own.scores);
      buffers.release(KEYS, stage);
      if (step == (Tile::HOLDS_Q ? first : end - 1)) buffers.release(QUERIES, q_stage);
      if (masked) own.add_mask(stage, scale);
      if (step >= first_edge) own.hide_keys(piece, step * Tile::KEYS, scalars.causal);
      adds = step > first;
      // A warpgroup's warps must all wait at the same instruction, and each has its own needs_care.
      Fades fades = {};
      if (!adds || softmax.needs_care(own.scores)) {
        if (!adds) {
          wgmma_wait<0>();
          pin(own.sums);
          if (has_weights)
            own.store(buffers.board.pieces[(taken - 1) % POSTED], softmax, unit, result, partials);
          softmax.reset();
        }
        fades = softmax.follow(own.scores, adds);
      }

      wgmma_wait<0>();
      pin(own.sums);
      if (has_weights) buffers.release(VALUES, v_stage);
      softmax.raise(own.scores);
      own.narrow_weights();
      if (fades.are_needed) {
        UNROLL for (int i = 0; i < own.SUMS; ++i)
          own.sums[i] *= fades.of[row_of(i)];
      }
      has_weights = true;
      v_stage = stage;
      stage.advance(buffers.stages);
    }
  }
  buffers.await(VALUES, v_stage);
  wgmma_fence();
  own.start_sums(v_stage, adds);
  wgmma_wait<0>();
  pin(own.sums);
  own.store(buffers.board.pieces[(taken - 1) % POSTED], softmax, unit, result, partials);
}
