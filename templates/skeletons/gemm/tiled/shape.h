// A tile's constants, its place in the product, and its shared memory.

typedef TiledProduct<ARRAYS, kw_Operands> Tiled;

template <int SIZE>
struct Shape {
#define KW_TILING tiling_of(SIZE, sizeof(T), BLOCK_SHARED_BYTES, WARP)
  enum {
    M = KW_TILING.m,
    N = KW_TILING.n,
    K = KW_TILING.k,
    WARPS_M = KW_TILING.warps_m,
    WARPS_N = KW_TILING.warps_n,
    WARPS_K = KW_TILING.warps_k,
    MOST_STAGES = KW_TILING.most_stages,
    RESIDENT = KW_TILING.resident,
    PAD = KW_TILING.pad,
    THREADS = WARPS_M * WARPS_N * WARPS_K * WARP,
    COLUMNS = N / kw_PRODUCTS,  // of pairs, side N has these of one half and then of the other
    MAY_SWAP = SIZE == THIN_TILE && kw_PRODUCTS == 1,
    TAKES_ANY_VECTORS = takes_any_vectors(KW_TILING),
    BANDS = bands_of(KW_TILING),
    TABLE_BYTES = table_bytes(KW_TILING, IS_LINEAR),
    STAGE_BYTES = stage_bytes(KW_TILING, sizeof(T)),
    BAND_ELEMENTS = band_elements(KW_TILING),
    SHARED_BYTES = shared_bytes_of(KW_TILING, sizeof(T), IS_LINEAR, 2),
  };
#undef KW_TILING
};

// What one block works on.
struct Task {
  Offsets<ARRAYS> batch;
  i64 matrix;    // which of the workspace's matrices its sums belong to
  i64 first[2];  // the first line of each side
  i64 first_k, end_k;
  int count[2];  // of each side's lines that exist
  int steps;
  bool swapped;
};

// Of a line of side N: its column in the tile, and which half of a pair it is from.
template <class S>
FUNCTION int column_of(int line) {
  return kw_PRODUCTS == 1 ? line : line & (S::COLUMNS - 1);
}

template <class S>
FUNCTION int half_of(int line) {
  return kw_PRODUCTS > 1 && line >= S::COLUMNS;
}

// An element's address is the sum of two entries, so one loop loads every kind of operand.
template <class S>
struct Tables {
  Task task;               // kept here for the epilogue, so that it takes no registers until then
  u32 has_doubts;          // about some sum of the tile
  i64 lines[S::M + S::N];  // in bytes, by side
  i64 depths[2][2][S::K];  // for an even and an odd step, and by side
  // What `is_inside` needs.
  kw_RowOffset rows[IS_LINEAR ? 1 : int(S::M) > S::N ? int(S::M) : int(S::N)];
  kw_KOffset taps[2][IS_LINEAR ? 1 : int(S::K)];
};

FUNCTION i64 count_lines(PARAMETER Problem& product, int operand) {
  return operand == 0 ? product.rows.count : product.columns;
}

FUNCTION PARAMETER kw::MajorOrder& order_of(PARAMETER Problem& product, int operand) {
  return operand == 0 ? product.a : product.b;
}

template <class S>
FUNCTION Task task_of(PARAMETER Tiled& layout, i64 block) {
  const Offsets<TASK_NUMBERS> at = locate(layout.tasks, block);
  Task task;
  task.batch = locate(layout.product.batches, at.of[BATCH]);
  task.matrix = at.of[SPLIT] * layout.product.batches.count + at.of[BATCH];
  task.first[0] = at.of[FIRST_M];
  task.first[1] = at.of[FIRST_N];
  task.swapped = bool(S::MAY_SWAP) && layout.swapped;
  task.count[0] = int(min(count_lines(layout.product, task.swapped) - task.first[0], i64(S::M)));
  task.count[1] =
      int(min(count_lines(layout.product, !task.swapped) - task.first[1], i64(S::COLUMNS)));
  task.first_k = at.of[SPLIT] * layout.steps * S::K;
  task.end_k = min(task.first_k + i64(layout.steps) * S::K, layout.product.size_k);
  task.steps = int(u64(task.end_k - task.first_k + S::K - 1) / S::K);
  return task;
}

// Where shared memory holds a step: side M's panel, and then side N's.
template <class S>
using Stage = Ring<S::STAGE_BYTES, S::MOST_STAGES>;

template <class S, int SIDE>
FUNCTION SHARED char* side_of(Stage<S> stage) {
  return stage.memory + SIDE * (S::M + S::PAD) * S::K * sizeof(T);
}

// A panel has its operand's major order, unless it is padded.
template <class S, int SIDE, bool MN_MAJOR, int LINES = SIDE ? int(S::N) : int(S::M)>
using SidePanel = Panel<T, MN_MAJOR || S::PAD ? int(S::K) : LINES,
                        MN_MAJOR || S::PAD ? LINES : int(S::K), S::PAD>;

template <class S, int SIDE, bool MN_MAJOR, int N = 16 / sizeof(T)>
using SideLoader = Loader<SidePanel<S, SIDE, MN_MAJOR>, S::THREADS, N, S::PAD && !MN_MAJOR>;
