// The block that the tile library runs.
struct Block {
  typedef library::Pipeline<Block, Stage> Pipeline;
  const Hopper& layout;
  Arrays arrays;
  const Scalars& scalars;
  u64* kw_faults;
  kw::Long3 kw_id;
  Loader<kw_Operands> loader;

  FUNCTION Corner corner() const {
    const int outer = divide_narrow(kw_id.z, layout.inner_batches);
    return {{int(kw_id.z) - outer * int(layout.inner_batches.size), outer},
            int(kw_id.x) * layout.tile_rows,
            int(kw_id.y) * (BN / kw_PRODUCTS)};
  }

  FUNCTION int kw_steps() const { return layout.steps; }
  FUNCTION void kw_load_kept(Producer&, char*) const {}
  FUNCTION void kw_load(Producer& producer, char* memory, int step) {
    loader.load(producer, layout, Stage::at(memory), corner(), step);
  }

  template <bool A_MN_MAJOR, bool B_MN_MAJOR>
  FUNCTION void multiply(Pipeline& pipeline, Accumulators& total) const {
    NO_UNROLL do {
      const bool is_first_step = pipeline.step == 0;
      const Stage stage = pipeline.wait();
      int tap = 0;
      NO_UNROLL do {
        const auto a = stage.a<A_MN_MAJOR>(tap * layout.sharing.shift);
        const auto b = stage.b<B_MN_MAJOR>(tap);
        const bool is_first = is_first_step && tap == 0;
        if constexpr (IS_TRANSPOSED)
          start_product<true>(pipeline.group, total, transposed(b), transposed(a), is_first);
        else
          start_product<true>(pipeline.group, total, a, b, is_first);
      } while (!IS_LINEAR && ++tap < layout.sharing.taps);
      pipeline.release();
    } while (pipeline.step < pipeline.steps);
    settle(pipeline.group);
    pin(total.of);
  }

  FUNCTION void kw_body(Pipeline& pipeline, char*) const {
    Accumulators total;
    pipeline.start();
    const int orders = IS_LINEAR ? 2 * layout.a_order.mn_major + layout.b_order.mn_major : 0;
    if (orders == 0)
      multiply<false, false>(pipeline, total);
    else if (orders == 1)
      multiply<false, true>(pipeline, total);
    else if (orders == 2)
      multiply<true, false>(pipeline, total);
    else
      multiply<true, true>(pipeline, total);

    // A wide tile's epilogue is not hidden, so it is chosen only where TMA can store the result.
    Group& group = pipeline.group;
    if (has_doubts(group, total, scalars))
      finish_carefully(group, total, layout, arrays, scalars, corner());
    else if (CONSUMERS == 1 || (!IS_TRANSPOSED && group.usable_maps >> RESULT_MAP & 1))
      store_tile(group, total, layout, arrays, scalars, corner());
    else
      finish_tile(group, total, layout, arrays, scalars, corner());
  }
};
