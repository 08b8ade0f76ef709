// Products of 8-bit operands on a warp's matrix unit. Four instructions' sums start from 0, and are
// then added to the Tile. That is two-level accumulation for fp8, and keeps converted i8 exact.

// A matrix unit need not round as IEEE 754 does, so a sum of converted integers is rounded.
template <class Sum>
FUNCTION i32 promoted(i32 total, Sum sum) {
  return i32(u32(total) + u32(i32(rint(sum))));
}

template <class Sum>
FUNCTION f32 promoted(f32 total, Sum sum) {
  return total + f32(sum);
}

// The integer instructions go on from the Tile's own sums.
FUNCTION i32 promoted(i32, i32 sum) { return sum; }

template <class S, class P = typename S::Stored::Whole>
FUNCTION P panel_from(S tile, int own_line, int line, int k) {
  return {tile.memory, P::offset(own_line, 0), P::offset(line, k)};
}

template <bool ADDS, class S, int R, int C, class A, class B>
FUNCTION void start_byte_product(LOCAL Group& group, LOCAL Tile<S, R, C>& c, A a, B b) {
  typedef ByteUnit<typename B::Element, UnitElement> U;
  enum { SLABS = R / SLAB, ROWS = MatrixUnit::ROWS, COLUMNS = MatrixUnit::COLUMNS };
  enum {
    N = C / 16 / WARPS_N,
    K = B::ROWS,
    STEPS = 4,
    IS_INTEGER = AreSame<typename U::Sum, i32>::VALUE
  };
  // clang leaves the Tile in scratch memory if the loops below index it themselves.
  S totals[SLABS * ROWS][N][COLUMNS];
  UNROLL for (auto j = first_column(group, c); j.slot < j.SLOTS; ++j.slot) {
    UNROLL for (auto i = first_row(group, c); i.slot < i.SLOTS; ++i.slot)
      totals[i.slot][j.slot / COLUMNS][j.slot % COLUMNS] = ADDS ? c(i, j) : S(0);
  }

  UNROLL for (int first = 0; first < K; first += STEPS * U::K) {
    typename U::A left[SLABS][STEPS];
    UNROLL for (int f = 0; f < SLABS * STEPS; ++f) {
      const int k = first + f / SLABS * U::K;
      if (k < K)
        U::load(left[f % SLABS][f / SLABS],
                panel_from(a, group.warp / WARPS_N * 16, f % SLABS * SLAB, k), group.lane);
    }
    UNROLL for (int n = 0; n < N; ++n) {
      typename U::C sums[SLABS];
      UNROLL for (int e = 0; e < SLABS * ROWS * COLUMNS; ++e) {
        const int i = e / COLUMNS, j = e % COLUMNS;
        sums[i / ROWS].of[i % ROWS][j] = IS_INTEGER ? totals[i][n][j] : S(0);
      }
      UNROLL for (int s = 0; s < STEPS; ++s) {
        if (first + s * U::K >= K) continue;
        typename U::B right;
        U::load(right, panel_from(b, group.warp % WARPS_N * 16, 16 * WARPS_N * n, first + s * U::K),
                group.lane);
        UNROLL for (int slab = 0; slab < SLABS; ++slab)
          U::multiply_add(sums[slab], left[slab][s], right);
      }
      UNROLL for (int e = 0; e < SLABS * ROWS * COLUMNS; ++e) {
        const int i = e / COLUMNS, j = e % COLUMNS;
        totals[i][n][j] = promoted(totals[i][n][j], sums[i / ROWS].of[i % ROWS][j]);
      }
    }
  }

  UNROLL for (auto j = first_column(group, c); j.slot < j.SLOTS; ++j.slot) {
    UNROLL for (auto i = first_row(group, c); i.slot < i.SLOTS; ++i.slot)
      c(i, j) = totals[i.slot][j.slot / COLUMNS][j.slot % COLUMNS];
  }
}
