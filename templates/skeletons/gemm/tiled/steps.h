// Multiplies a step that is in shared memory.

template <class S>
struct WarpTile {
  enum {
    M = S::M / S::WARPS_M / 16,
    N = S::N / S::WARPS_N / 16,
    DEPTH = S::K / S::WARPS_K,
    // Where registers allow, and a step has an even number of slices.
    LAGS = bool(HAS_ASYNC_COPY) &&
        (S::PAD > 0 || (bool(Matrix<T>::IS_HARDWARE) && DEPTH / Matrix<T>::K % 2 == 0)),
    // Unrolled, the plain unit's slices would be read first, into more registers than exist.
    UNROLLS = bool(LAGS) || bool(Matrix<T>::IS_HARDWARE),
  };
  WarpProduct<T, M, N, DEPTH, N, LAGS != 0, (S::PAD > 0)> product;
  int lane, m, n, k;  // the last three number the warp along each axis

  static FUNCTION WarpTile of(u32 thread_index) {
    const u32 warp = thread_index / WARP, rest = warp / S::WARPS_M;
    return {{},
            int(thread_index % WARP),
            int(warp % S::WARPS_M),
            int(rest % S::WARPS_N),
            int(rest / S::WARPS_N)};
  }
};

// Reads a lane's fragments of one side, whose major order may be known only at run time.
template <class S, int SIDE>
struct Reader {
  typedef Fragment<T, SIDE == 1, sizeof(T), (S::PAD > 0)> F;
  typedef PanelReader<F, SidePanel<S, SIDE, true>, false> MnMajor;
  typedef PanelReader<F, SidePanel<S, SIDE, false>, true> KMajor;
  bool mn_major;
  SHARED char* memory;
  u32 own;

  static FUNCTION Reader of(LOCAL const WarpTile<S>& warp, bool mn_major) {
    const int line = SIDE ? warp.n * warp.N * 16 : warp.m * warp.M * 16, k = warp.k * warp.DEPTH;
    const u32 own = S::PAD || mn_major ? MnMajor::own_offset(warp.lane, line, k)
                                       : KMajor::own_offset(warp.lane, line, k);
    // After a shuffle the compiler keeps it. Otherwise it works it out again for every slice.
    return {S::PAD || mn_major, nullptr, shuffle(own, warp.lane)};
  }

  FUNCTION Reader in(Stage<S> stage) const {
    return {mn_major, side_of<S, SIDE>(stage), stage.start + own};
  }

  FUNCTION void read(LOCAL F* fragments, int first, int end, int k) const {
    if (mn_major) return MnMajor{{memory, own, 0}}.read(fragments, first, end, k);
    KMajor{{memory, own, 0}}.read(fragments, first, end, k);
  }
};
