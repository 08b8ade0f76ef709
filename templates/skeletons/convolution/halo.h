// Convolution of few channels or few filters on the matrix unit. A block copies the halo of a box
// of outputs to shared memory once, and the unit gathers each tap's rows from it. A weight that
// only pads the depth meets a zero, not an element of x, which might be infinite.

typedef Matrix<T> X;
enum { HALO_THREADS = HALO_WARPS * WARP, ROW_TILES = WARP_POSITIONS / X::M };
enum { HAS_NARROW_TILES = HAS_ASYNC_COPY };  // mma.sync from sm_80 on, as in DeviceInfo

// A thread's place in the work.
struct Block {
  i64 image;
  Place corner;
  int first_group;
  int first_position, first_column, lane;  // of its warp
};

// The halo's rows are its lines with the same place along axis 0. An item is the work of filling
// one octet of one column, in every `row_sets`-th row.
struct Item {
  GLOBAL const T* from;  // in the first row
  SHARED T* to;
  int row, first;  // the octet's first element, among those of its group
  u32 exists;      // a bit for each element that is no padding
};

FUNCTION Item item_of(SHARED T* halo, GLOBAL const T* x, PARAMETER HaloLayout& layout, Block block,
                      int chunk, u32 index) {
  PARAMETER Geometry& geometry = layout.geometry;
  const int channels = int(layout.channels.size);
  // Neighbouring threads read neighbouring memory.
  u32 octet = layout.x_channels_fastest ? fast_divmod(index, layout.line_octets) : 0;
  const int column = fast_divmod(index, layout.halo[0]);
  if (!layout.x_channels_fastest) octet = fast_divmod(index, layout.line_octets);
  Item item;
  item.to = halo + column * layout.pitch + 8 * (octet + 1);
  item.row = index;
  item.first =
      (chunk * int(layout.group_octets.size) + fast_divmod(octet, layout.group_octets)) * 8;

  Place place;
  UNROLL for (int a = 0; a < AXES; ++a)
    place.at[a] = input_at(geometry.axes[a], block.corner.at[a]);
  place.at[0] += column * layout.column_gap;
  const int group = min(block.first_group + int(octet), layout.groups - 1);
  const int channel = group * channels + (layout.folded > 1 ? 0 : item.first);
  item.from = settled(x + offset_of(geometry.steps[0], block.image, channel, place));
  const int first_tap = clamp(-place.at[0], layout.folded),
            end_tap = clamp(geometry.axes[0].inputs - place.at[0], layout.folded);
  item.exists = (1u << clamp(end_tap * channels - item.first, 8)) -
                (1u << clamp(first_tap * channels - item.first, 8));
  return item;
}

// How far one of the halo's rows is from the first in x, and which of an item's elements it has.
struct HaloRow {
  u32 offset, exists;
};

FUNCTION HaloRow row_of(Item item, PARAMETER HaloLayout& layout, Block block, int row) {
  PARAMETER Geometry& geometry = layout.geometry;
  u32 plane = row;
  const Place place = {{0, fast_divmod(plane, layout.halo[1]), int(plane)}};
  bool exists = row < layout.rows;
  UNROLL for (int a = 1; a < AXES; ++a)
    exists &= is_below(input_at(geometry.axes[a], block.corner.at[a]) + place.at[a],
                       geometry.axes[a].inputs);
  return {u32(offset_of(geometry.steps[0], 0, 0, place)), exists ? item.exists : 0};
}

FUNCTION void copy_vectors(Item item, PARAMETER HaloLayout& layout, Block block) {
  NO_UNROLL for (int row = item.row; row < layout.rows; row += layout.row_sets) {
    const HaloRow line = row_of(item, layout, block, row);
    GLOBAL const T* const from = item.from + int(line.offset);
    SHARED T* const to = item.to + row * layout.row_pitch;
    if (layout.vector == 8) {
      copy_async<16>(to, from, line.exists & 1);
    } else {
      copy_async<8>(to, from, line.exists & 1);
      copy_async<8>(to + 4, from + 4, line.exists & 16);
    }
  }
}

FUNCTION void gather_elements(Item item, PARAMETER HaloLayout& layout, Block block) {
  PARAMETER i32* offsets = layout.element_offsets + (layout.folded > 1 ? item.first : 0);
  int own_offsets[8];
  UNROLL for (int j = 0; j < 8; ++j)
    own_offsets[j] = offsets[j];
  NO_UNROLL for (int row = item.row; row < layout.rows; row += ROWS_TOGETHER * layout.row_sets) {
    Vector<T, 1> elements[ROWS_TOGETHER][8] = {};
    UNROLL for (int i = 0; i < ROWS_TOGETHER; ++i) {
      const HaloRow line = row_of(item, layout, block, row + i * layout.row_sets);
      GLOBAL const T* const from = settled(item.from + int(line.offset));
      UNROLL for (int j = 0; j < 8; ++j)
        if (line.exists >> j & 1) elements[i][j] = load_aligned<1>(from + own_offsets[j]);
    }
    UNROLL for (int i = 0; i < ROWS_TOGETHER; ++i) {
      Words<4> words;
      UNROLL for (int w = 0; w < 4; ++w)
        words.word[w] = elements[i][2 * w].word[0] | elements[i][2 * w + 1].word[0] << 16;
      const int own_row = row + i * layout.row_sets;
      if (own_row < layout.rows) *(SHARED Words<4>*)(item.to + own_row * layout.row_pitch) = words;
    }
  }
}

// Where a position's window starts in the halo, in bytes.
FUNCTION int window_start(PARAMETER HaloLayout& layout, int position) {
  Place output = place_in(layout.box, min(position, layout.positions - 1));
  output.at[0] = min(output.at[0], layout.width - 1);
  int start = 0;
  UNROLL for (int a = 0; a < AXES; ++a)
    start += output.at[a] * layout.output_step[a];
  return start;
}

// The windows of 16 positions in one group, from their element `k` on. On most GPUs a lane asks
// for its own line alone, whose start is known.
struct HaloTile {
  SHARED const char* halo;
  PARAMETER HaloLayout* layout;
  int first_position, own_line, own_start, group_start, k;

  FUNCTION SHARED const T* at(int line, int place) const {
    const int start = line == own_line ? own_start : window_start(*layout, first_position + line);
    PARAMETER WindowOctet& octet = layout->window[k / 8 + place / 8];
    const int offset = settled(octet.offset + octet.moves * group_start) + octet.moves * start;
    return (SHARED const T*)(halo + offset) + k % 8 + place % 8;
  }
};

// WIDTH columns of packed weights, which fill a fragment twice if they are 8. A warp's lie octet by
// octet, and then column by column.
template <int WIDTH>
struct FilterTile {
  GLOBAL const T* corner;
  int tile;

  FUNCTION GLOBAL const T* at(int line, int place) const {
    return settled(corner + u32(line % 8 * 8 + place % 8)) +
           (tile * WIDTH + line % WIDTH / 8 * 8 + place / 8 * WARP_COLUMNS) * 8;
  }
};

typedef MatrixC<T> Accumulators[ROW_TILES][WARP_COLUMNS / X::N];

// The filters of a column and of those after it, as far as they are one group's.
struct Filters {
  int first, count;
};

FUNCTION Filters filters_at(PARAMETER HaloLayout& layout, u32 column) {
  const int filter = fast_divmod(column, layout.span), group = column;
  return {group * layout.filters + filter, group < layout.groups ? layout.filters - filter : 0};
}

// Where a warp keeps a sum on its way to the epilogue. The swizzle spreads over the banks the
// neighbouring positions that lanes write together, and every fourth, which they read together.
FUNCTION int slot_of(int position, int column) {
  return position * WARP_COLUMNS + (column ^ (position % 4 * 8) ^ (position & 28));
}

// The swizzle is linear, so where `known` is a constant, most of this address is.
template <int N>
FUNCTION SHARED AlignedArray<acc, N>& slots_at(SHARED acc* slots, int own, int known) {
  return *(SHARED AlignedArray<acc, N>*)(slots + (own ^ known % WARP_COLUMNS) +
                                         (known - known % WARP_COLUMNS));
}

FUNCTION void keep_sums(LOCAL const Accumulators& sums, SHARED acc* slots, int lane) {
  enum { N = X::RUN > 1 ? 2 : 1, EACH = X::ROWS * X::COLUMNS };
  const int own = slot_of(X::row(lane, 0), X::column(lane, 0));
  UNROLL for (int i = 0; i < ROW_TILES * 2 * EACH; i += N) {
    const int m = i / EACH / 2, n = i / EACH % 2, r = i % EACH / X::COLUMNS, j = i % X::COLUMNS;
    AlignedArray<acc, N> run;
    UNROLL for (int e = 0; e < N; ++e)
      run.of[e] = sums[m][n].of[r][j + e];
    slots_at<N>(slots, own, slot_of(m * X::M + X::row(0, r), n * X::N + X::column(0, j))) = run;
  }
}

// A lane takes a run of positions in V columns at a time.
template <int ORDER, int V>
FUNCTION void finish_run(SHARED acc* slots, int turn, bool is_doubtful, Arrays arrays,
                         PARAMETER Scalars& scalars, PARAMETER HaloLayout& layout, Block block) {
  enum {
    DOWN = WARP_POSITIONS / RUN_POSITIONS,
    ACROSS = WARP_COLUMNS / V,
    IS_PLAIN = ORDER != ANY_ORDER
  };
  const bool across = IS_PLAIN ? ORDER == ALONG_FILTERS : layout.result_channels_fastest;
  const u32 lane = block.lane;
  const u32 position =
      (across ? lane / ACROSS + turn * WARP / ACROSS : lane % DOWN) * RUN_POSITIONS;
  const u32 column = (across ? lane % ACROSS : lane / DOWN + turn * WARP / DOWN) * V;
  const Filters filters = filters_at(layout, block.first_column + column);
  const Place within = place_in(layout.box, block.first_position + position);
  PARAMETER Axis* axes = layout.geometry.axes;
  OutputRun<RUN_POSITIONS, V, HaloLayout> run = {arrays, &scalars, &layout, block.image,
                                                 filters.first};
  bool exists = filters.count > 0 && within.at[2] < int(layout.box[2].size);
  UNROLL for (int a = 0; a < AXES; ++a) {
    run.place.at[a] = block.corner.at[a] + within.at[a];
    exists &= run.place.at[a] < axes[a].outputs;
  }
  Values<acc, RUN_POSITIONS * V> sums;
  UNROLL for (int j = 0; j < RUN_POSITIONS * V; j += 4) {
    const AlignedArray<acc, 4> four =
        slots_at<4>(slots, slot_of(position, column), slot_of(j / V, j % V));
    UNROLL for (int e = 0; e < 4; ++e)
      sums.of[j + e] = four.of[e];
  }
  if (!exists) return;
  const int positions = min(axes[0].outputs - run.place.at[0], layout.width - within.at[0]);
  run.template scale<1>(&sums, filters.count, is_doubtful, layout.joined > 1);
  run.template start<IS_PLAIN != 0>(positions, filters.count, ORDER);
  run.template finish<IS_PLAIN != 0>(sums);
}

// Adds what the halo holds to the first TILES tiles of WIDTH columns, which are those of
// GROUPS_USED groups. Weights are read a step early, so the last step reads some spare ones. A
// narrow product keeps half of a whole one, whose other instruction the compiler drops.
template <int TILES, int GROUPS_USED, int WIDTH>
FUNCTION void add_steps(LOCAL Accumulators& sums, SHARED const char* halo, GLOBAL const T* packed,
                        PARAMETER HaloLayout& layout, Block block, LOCAL const int* starts) {
  enum { KEPT = X::COLUMNS * WIDTH / X::N };
  const int lane = block.lane, group_bytes = int(layout.group_octets.size) * 16;
  const int last_group = int(layout.line_octets.size) * 16 - group_bytes;
  MatrixB<T> weights[TILES];
  UNROLL for (int t = 0; t < TILES; ++t)
    read_fragment(weights[t], FilterTile<WIDTH>{packed, t}, lane);
  NO_UNROLL for (int k = 0; k < layout.depth; k += X::K) {
    packed += (k + X::K) % 8 ? X::K : X::K < 8 ? 8 * WARP_COLUMNS - 8 + X::K : X::K * WARP_COLUMNS;
    MatrixA<T> rows[ROW_TILES];
    UNROLL for (int t = 0; t < TILES; ++t) {
      const int group = min(t * group_bytes, last_group);
      UNROLL for (int m = 0; m < ROW_TILES && t < GROUPS_USED; ++m) {
        const int position = block.first_position + m * X::M;
        const HaloTile tile = {halo, &layout, position, lane % X::M, starts[m], group, k};
        load_fragment<true>(rows[m], tile, lane);
      }
      UNROLL for (int m = 0; m < ROW_TILES; ++m) {
        MatrixC<T> whole = sums[m][t * WIDTH / X::N];
        multiply_add(whole, rows[m], weights[t]);
        UNROLL for (int i = 0; i < X::ROWS * KEPT; ++i) {
          const int r = i / KEPT, j = t * KEPT % X::COLUMNS + i % KEPT;
          sums[m][t * WIDTH / X::N].of[r][j] = whole.of[r][j];
        }
      }
      read_fragment(weights[t], FilterTile<WIDTH>{packed, t}, lane);
    }
  }
}

FUNCTION void add_chunk(LOCAL Accumulators& sums, SHARED const char* halo, GLOBAL const T* packed,
                        PARAMETER HaloLayout& layout, Block block) {
  int starts[ROW_TILES];
  UNROLL for (int m = 0; m < ROW_TILES; ++m)
    starts[m] = window_start(layout, block.first_position + m * X::M + block.lane % X::M);
  const int span = int(layout.span.size);
  if (HAS_NARROW_TILES && span == 8) {
    if (layout.groups == 1) return add_steps<1, 1, 8>(sums, halo, packed, layout, block, starts);
    return add_steps<4, 4, 8>(sums, halo, packed, layout, block, starts);
  }
  if (span > 16) return add_steps<2, 1, 16>(sums, halo, packed, layout, block, starts);
  if (layout.groups == 1) return add_steps<1, 1, 16>(sums, halo, packed, layout, block, starts);
  add_steps<2, 2, 16>(sums, halo, packed, layout, block, starts);
}

FUNCTION void convolve_box(Arrays arrays, PARAMETER Scalars& scalars, PARAMETER HaloLayout& layout,
                           GLOBAL const T* x, GLOBAL const T* packed, SHARED Words<4>* memory,
                           u32 number, u32 thread_index) {
  const int warp = thread_index / WARP, lane = thread_index % WARP;
  const int first_column = fast_divmod(number, layout.slabs) * layout.warps_across * WARP_COLUMNS;
  Block block;
  UNROLL for (int a = 0; a < AXES; ++a)
    block.corner.at[a] =
        fast_divmod(number, layout.boxes[a]) * (a ? int(layout.box[a].size) : layout.width);
  block.image = number, block.lane = lane;
  block.first_group = divide_narrow(first_column, layout.span);
  block.first_position = (warp >> (layout.warps_across - 1)) * WARP_POSITIONS;
  block.first_column = first_column + (warp & (layout.warps_across - 1)) * WARP_COLUMNS;

  Accumulators sums = {};
  if (thread_index == 0) memory[0] = Words<4>{};
  packed += i64(block.first_column) * layout.chunks * layout.depth;
  NO_UNROLL for (int chunk = 0; chunk < layout.chunks; ++chunk) {
    NO_UNROLL for (int index = thread_index; index < layout.items; index += HALO_THREADS) {
      const Item item = item_of((SHARED T*)memory, x, layout, block, chunk, index);
      layout.vector > 1 ? copy_vectors(item, layout, block) : gather_elements(item, layout, block);
    }
    commit_copies();
    kw::await_earlier_kernel();
    await_copies<0>();
    barrier();
    if (block.first_position < layout.positions)
      add_chunk(sums, (SHARED const char*)memory, packed, layout, block);
    barrier();
    packed += layout.depth * WARP_COLUMNS;
  }

  SHARED acc* const slots = (SHARED acc*)memory + warp * WARP_POSITIONS * WARP_COLUMNS;
  keep_sums(sums, slots, lane);
  const bool is_doubtful =
      warp_any(has_doubts<sizeof(sums) / sizeof(acc)>(sums, layout.joined > 1, scalars));
  barrier();
  enum { RUNS = WARP_POSITIONS / RUN_POSITIONS * WARP_COLUMNS / WARP };  // of a lane
  const int order = kw_is_plain(scalars) && !is_doubtful ? layout.order : int(ANY_ORDER);
  if (order == ALONG_FILTERS) {
    NO_UNROLL for (int turn = 0; turn < RUNS / 8; ++turn)
      finish_run<ALONG_FILTERS, 8>(slots, turn, false, arrays, scalars, layout, block);
  } else if (order == ALONG_POSITIONS) {
    NO_UNROLL for (int turn = 0; turn < RUNS / 8; ++turn)
      finish_run<ALONG_POSITIONS, 8>(slots, turn, false, arrays, scalars, layout, block);
  } else {
    NO_UNROLL for (int turn = 0; turn < RUNS / 4; ++turn)
      finish_run<ANY_ORDER, 4>(slots, turn, is_doubtful, arrays, scalars, in_memory(layout), block);
  }
}

// Puts one weight, or a zero, where a FilterTile has it.
FUNCTION void pack_filters(GLOBAL const T* weight, GLOBAL T* packed, PARAMETER HaloLayout& layout,
                           u32 index) {
  PARAMETER Geometry& geometry = layout.geometry;
  const u32 width = WARP_COLUMNS, octets = layout.depth / 8, rest = index / 8 / width;
  const Filters filters =
      filters_at(layout, rest / octets / layout.chunks * width + index / 8 % width);
  u32 tap = rest % octets;
  const bool is_in_window = tap < u32(layout.window_octets);
  u32 folded_tap = (rest / octets % layout.chunks * u32(layout.group_octets.size) +
                    fast_divmod(tap, layout.group_octets)) *
                       8 +
                   index % 8;
  u32 member = fast_divmod(folded_tap, layout.channels);  // of the groups that are joined
  const int channel = fast_divmod(member, layout.own_channels);
  const bool is_own = member == divide_narrow(filters.first, geometry.filters) % layout.joined;
  const Place place = place_in(layout.taps, tap * layout.folded + folded_tap);
  Vector<T, 1> value = {};
  if (filters.count > 0 && is_own && is_in_window && folded_tap < u32(layout.folded))
    value = load_aligned<1>(weight + offset_of(geometry.steps[1], filters.first, channel, place));
  store_aligned<1>(packed + index, value);
}
