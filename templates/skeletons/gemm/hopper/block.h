template <bool A_MN_MAJOR, bool B_MN_MAJOR>
constexpr Widths WIDTHS = Shape::widths(A_MN_MAJOR, B_MN_MAJOR, kw_PRODUCTS);

// The block that the tile library runs.
struct Block {
  typedef library::Pipeline<Block, Stage> Pipeline;
  const Hopper& layout;
  Arrays arrays;
  acc* partials;
  const Scalars& scalars;
  u64* kw_faults;
  kw::Long3 kw_id;
  Corner corner;
  Loader<kw_Operands> loader;
  int loaded;  // how many stages have been filled for the first time

  FUNCTION int kw_steps() {
    u32 rest = corner.matrix = kw_id.z;
    corner.batch[0] = fast_divmod(rest, layout.batches[0]);
    corner.batch[1] = fast_divmod(rest, layout.batches[1]);
    corner.first_step = rest * layout.split_steps;
    corner.row = int(kw_id.x) * layout.tile_rows;
    corner.column = int(kw_id.y) * layout.tile_columns;
    corner.end = min(corner.column + layout.tile_columns, layout.columns);
    return layout.split_steps;
  }
  FUNCTION void kw_load_kept(Producer&, char*) const {}
  FUNCTION void kw_load(Producer& producer, char* memory, int step) {
    loader.load(producer, layout, Stage::at(memory), corner, step,
                loaded < layout.stages ? (++loaded, -1) : layout.kept);
  }

  template <bool A_MN_MAJOR, bool B_MN_MAJOR, int COLUMNS>
  FUNCTION void multiply(Pipeline& pipeline, Accumulators& total) const {
    pipeline.start();
    NO_UNROLL do {
      const bool is_first_step = pipeline.step == 0;
      const Stage stage = pipeline.wait();
      int tap = 0;
      NO_UNROLL do {
        const auto a = stage.a<A_MN_MAJOR>(tap * layout.sharing.shift);
        const auto b = stage.b<B_MN_MAJOR>(tap * COLUMNS);
        const bool is_first = is_first_step && tap == 0;
        if constexpr (IS_TRANSPOSED)
          start_product<true>(pipeline.group, total, transposed(b), transposed(a), is_first);
        else
          start_product<true, COLUMNS>(pipeline.group, total, a, b, is_first);
      } while (SHARES_TAPS && ++tap < layout.sharing.taps);
      pipeline.release();
    } while (pipeline.step < pipeline.steps);
    settle(pipeline.group);
    pin(total.of);
  }

  // wgmma's width is a constant, so each has its own loop. This finds that of the tile, among the
  // COUNT from FIRST on.
  template <bool A_MN_MAJOR, bool B_MN_MAJOR, int FIRST = 0, int COUNT = 0>
  FUNCTION void multiply_any(Pipeline& pipeline, Accumulators& total) const {
    constexpr int LEAST = WIDTHS<A_MN_MAJOR, B_MN_MAJOR>.least;
    constexpr int STEP = WIDTHS<A_MN_MAJOR, B_MN_MAJOR>.step;
    constexpr int ALL = COUNT ? COUNT : (BN - LEAST) / STEP + 1, HALF = ALL / 2;
    if constexpr (ALL == 1)
      multiply<A_MN_MAJOR, B_MN_MAJOR, LEAST + FIRST * STEP>(pipeline, total);
    else if (layout.tile_columns < LEAST + (FIRST + HALF) * STEP)
      multiply_any<A_MN_MAJOR, B_MN_MAJOR, FIRST, HALF>(pipeline, total);
    else
      multiply_any<A_MN_MAJOR, B_MN_MAJOR, FIRST + HALF, ALL - HALF>(pipeline, total);
  }

  FUNCTION void kw_body(Pipeline& pipeline, char*) const {
    Group& group = pipeline.group;
    BoxStore boxes = {group, layout, arrays, scalars, corner};
    const bool is_plain =
        STORES_BOXES && layout.epilogue >= BOXES_BY_COLUMN && kw_is_plain(scalars);
    Inputs<2> pairs[BOX / 8] = {};
    if (is_plain) boxes.load_columns(pairs, corner.column);

    Accumulators total;
    const bool a_mn_major = IS_LINEAR && layout.a_order.mn_major;
    if (!a_mn_major && !layout.b_order.mn_major)
      multiply_any<false, false>(pipeline, total);
    else if (!a_mn_major)
      multiply_any<false, true>(pipeline, total);
    else if (!layout.b_order.mn_major)
      multiply_any<true, false>(pipeline, total);
    else
      multiply_any<true, true>(pipeline, total);

    if constexpr (!IS_TRANSPOSED && kw_PRODUCTS == 1)
      if (__builtin_expect(layout.epilogue == PARTIALS, false))
        return store_partials(group, total, layout, partials, corner);
    if (__builtin_expect(has_doubts(group, total, layout, scalars), false))
      return finish_carefully(group, total, layout, arrays, scalars, corner);
    // A wide tile's epilogue is not hidden, so it is chosen only where that is quick.
    if constexpr (CONSUMERS > 1)
      if (!STORES_BOXES || __builtin_expect(layout.epilogue == PATCHES, false))
        return finish_tile(group, total, layout, arrays, scalars, corner);
    if constexpr (STORES_BOXES)
      __builtin_expect(is_plain, true) ? boxes.run<true>(total, pairs)
                                       : boxes.run<false>(total, pairs);
  }
};
