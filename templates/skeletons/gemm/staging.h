enum { SIDE = STAGED_SIDE, WHOLE = 16 / sizeof(T) };
typedef u32 StagedPatch[SIDE][SIDE * sizeof(T) / 4 + 1];

// Each thread reads N neighbouring lines at a few places.
template <int N>
FUNCTION void transpose_into(StagedPatch patch, const Staging<kw_Operands>& layout, const T* from,
                             i64 top, i64 left) {
  constexpr int SPACING = STAGING_THREADS * N / SIDE, RUNS = SIDE / SPACING;
  const int line = threadIdx.x % (SIDE / N) * N, first = threadIdx.x / (SIDE / N);
  if (top + line >= layout.lines.count) return;
  from += locate(layout.lines, top + line).of[0] + (left + first) * layout.step;
  const int places = int(min(layout.width - left, i64(SIDE)));
  kw::Vector<T, N> packs[RUNS] = {};
  UNROLL for (int r = 0; r < RUNS; ++r, from += SPACING * layout.step)
    if (first + r * SPACING < places) packs[r] = load_aligned<N>(from);
  UNROLL for (int r = 0; r < RUNS; ++r) {
    UNROLL for (int j = 0; j < N; ++j) {
      const kw::Vector<T, 1> one = slice(packs[r], j);
      if (sizeof(T) == 2) ((u16*)patch[line + j])[first + r * SPACING] = u16(one.word[0]);
      UNROLL for (int w = 0; w < int(sizeof(T) / 4); ++w)
        patch[line + j][(first + r * SPACING) * (sizeof(T) / 4) + w] = one.word[w];
    }
  }
}

// The vector of a CHANGED operand that starts at `offset`, of which `count` elements exist.
template <int OPERAND>
FUNCTION kw::Vector<T, WHOLE> converted(const Staging<kw_Operands>& layout, Arrays arrays,
                                        const Scalars& scalars, i64 offset, i64 count) {
  const kw_Operands& operands = layout.operands;
  if (layout.order.vector == WHOLE) {
    const auto stored = kw_fetch<OPERAND, WHOLE>(arrays, operands, offset);
    return layout.order.mn_major
               ? kw_convert<OPERAND, true>(stored, arrays, scalars, operands, offset)
               : kw_convert<OPERAND, false>(stored, arrays, scalars, operands, offset);
  }
  Values<acc, WHOLE> values;
  UNROLL for (int j = 0; j < WHOLE; ++j)
    values.of[j] =
        kw_operand<OPERAND>(arrays, scalars, operands, offset + (j < count ? j : 0) * layout.step);
  return rounded((T*)nullptr, values);
}

// Copies 64 of each of 64 lines, reading along whichever way the operand is contiguous.
FUNCTION void stage_patch(const Staging<kw_Operands>& layout, const T* from, T* to, Arrays arrays,
                          const Scalars& scalars, i64 block) {
  constexpr int N = WHOLE, RUNS = SIDE * SIDE / N / STAGING_THREADS, SPACING = SIDE / RUNS;
  __shared__ StagedPatch patch;
  kw::let_later_kernel_start();
  const i64 band = divide(block, layout.patches);
  const i64 top = band * SIDE, left = (block - band * layout.patches.size) * SIDE;
  const int slow = threadIdx.x / (SIDE / N), fast = threadIdx.x % (SIDE / N) * N;
  const Places<2, RUNS> lines = locate_several<RUNS>(layout.lines, top + slow, SPACING);

  kw::Vector<T, N> packs[RUNS];
  if (sizeof(T) == 2 && CHANGED >> layout.operand & 1) {
    UNROLL for (int r = 0; r < RUNS; ++r) {
      if (top + slow + r * SPACING >= layout.lines.count || left + fast >= layout.width) break;
      const i64 offset = lines.of[r].of[0] + (left + fast) * layout.step,
                count = layout.width - left - fast;
      packs[r] = CHANGED == 1 || (CHANGED == 3 && layout.operand == 0)
                     ? converted<0>(layout, arrays, scalars, offset, count)
                     : converted<1>(layout, arrays, scalars, offset, count);
    }
  } else if (layout.order.mn_major) {
    if (layout.order.vector == N)
      transpose_into<N>(patch, layout, from, top, left);
    else
      transpose_into<1>(patch, layout, from, top, left);
    barrier();
    UNROLL for (int r = 0; r < RUNS; ++r) {
      UNROLL for (int w = 0; w < 4; ++w)
        packs[r].word[w] = patch[slow + r * SPACING][fast * sizeof(T) / 4 + w];
    }
  } else {
    UNROLL for (int r = 0; r < RUNS; ++r) {
      const u32 valid = top + slow + r * SPACING < layout.lines.count
                            ? valid_bits<N>(left + fast, layout.width)
                            : 0;
      const kw::StridedAccess<1> run = {
          {lines.of[r].of[0] + (left + fast) * layout.step}, {layout.step}, valid, 0, {}};
      packs[r] = kw::load_vector<N>(from, run, 0);
    }
  }

  UNROLL for (int r = 0; r < RUNS; ++r) {
    if (top + slow + r * SPACING >= layout.lines.count || left + fast >= layout.width) return;
    store_aligned<N>(to + lines.of[r].of[1] + left + fast, packs[r]);
  }
}
