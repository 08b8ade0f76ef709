// Convolution of few channels or few filters on the matrix unit. A block copies the halo of a box
// of outputs to shared memory once, and the unit gathers each tap's rows from it. A weight that
// only pads the depth meets a zero, not an element of x, which might be infinite.

typedef Matrix<T> X;
enum { HALO_THREADS = HALO_WARPS * WARP, ROW_TILES = WARP_POSITIONS / X::M };

struct Block {
  i64 image;
  int first_column, first_group;
  Place corner;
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
    place.at[a] = first_input(geometry.axes[a], block.corner.at[a]);
  place.at[0] += column * layout.column_gap;
  const int group = min(block.first_group + int(octet), geometry.groups - 1);
  item.from =
      x + offset_of(geometry.x, block.image,
                    group * geometry.channels + (layout.folded > 1 ? 0 : item.first), place);
  item.from = settled(item.from);
  const int first_tap = clamp(-place.at[0], layout.folded),
            end_tap = clamp(geometry.axes[0].inputs - place.at[0], layout.folded);
  item.exists = (1u << clamp(end_tap * geometry.channels - item.first, 8)) -
                (1u << clamp(first_tap * geometry.channels - item.first, 8));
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
    exists &= is_below(first_input(geometry.axes[a], block.corner.at[a]) + place.at[a],
                       geometry.axes[a].inputs);
  return {u32(offset_of(geometry.x, 0, 0, place)), exists ? item.exists : 0};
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

FUNCTION void fill_halo(SHARED T* halo, GLOBAL const T* x, PARAMETER HaloLayout& layout,
                        Block block, int chunk, int thread_index) {
  NO_UNROLL for (int index = thread_index; index < layout.items; index += HALO_THREADS) {
    const Item item = item_of(halo, x, layout, block, chunk, index);
    if (layout.vector > 1)
      copy_vectors(item, layout, block);
    else
      gather_elements(item, layout, block);
  }
  commit_copies();
  await_copies<0>();
}

// Where a position's window starts in the halo, in bytes.
FUNCTION int window_start(PARAMETER HaloLayout& layout, int position) {
  const Place output = place_in(layout.box, min(position, layout.positions - 1));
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
    return (SHARED const T*)(halo + (octet.offset + octet.moves * group_start) +
                             octet.moves * start) +
           k % 8 + place % 8;
  }
};

// WIDTH columns of packed weights. A warp's lie octet by octet, and then column by column.
template <int WIDTH>
struct FilterTile {
  GLOBAL const T* corner;

  FUNCTION GLOBAL const T* at(int line, int place) const {
    return corner + (line % 8 * 8 + place % 8) +
           (line % WIDTH / 8 * 8 + place / 8 * WARP_COLUMNS) * 8;
  }
};

// Only the first WIDTH columns of each tile count.
template <int WIDTH>
struct HaloAccumulators {
  enum { COLUMN_TILES = WARP_COLUMNS / WIDTH };
  MatrixC<T> tiles[ROW_TILES][COLUMN_TILES];
};

// The filters of a column and of those after it, as far as they are one group's.
struct Filters {
  int first, count;
};

FUNCTION Filters filters_at(PARAMETER HaloLayout& layout, u32 column) {
  PARAMETER Geometry& geometry = layout.geometry;
  const int filter = fast_divmod(column, layout.span), group = column;
  return {group * geometry.filters + filter,
          group < geometry.groups ? geometry.filters - filter : 0};
}

// How far a position or a column moves in the result, and how many exist from it on.
struct Spot {
  int offset, count;
};
enum : int { NOWHERE = -0x7fffffff };

FUNCTION Spot spot_of_position(PARAMETER HaloLayout& layout, Block block, int position) {
  PARAMETER Axis* axes = layout.geometry.axes;
  const Place within = place_in(layout.box, position), place = block.corner + within;
  const bool exists =
      position < layout.positions && place.at[1] < axes[1].outputs && place.at[2] < axes[2].outputs;
  return {int(offset_of(layout.geometry.result, 0, 0, within)),
          exists ? axes[0].outputs - place.at[0] : 0};
}

FUNCTION Spot spot_of_column(PARAMETER HaloLayout& layout, int first_column, int column) {
  const Filters filters = filters_at(layout, first_column + column);
  return {int((filters.first - filters_at(layout, first_column).first) *
              layout.geometry.result.channel),
          filters.count};
}

// Where a warp keeps a sum on its way to the result. The exclusive or spreads the sums that lanes
// write together over the banks.
template <bool CHANNELS_FASTEST>
FUNCTION int slot_of(int position, int column) {
  return CHANNELS_FASTEST ? position * WARP_COLUMNS + (column ^ position % 4 * 8)
                          : column * WARP_POSITIONS + (position ^ column / 2 % 4 * 8);
}

template <bool CHANNELS_FASTEST>
FUNCTION AlignedArray<acc, 4> run_at(SHARED const acc* slots, int fast, int slow) {
  return *(SHARED const AlignedArray<acc, 4>*)(slots + (CHANNELS_FASTEST
                                                            ? slot_of<true>(slow, fast)
                                                            : slot_of<false>(fast, slow)));
}

template <bool CHANNELS_FASTEST, int WIDTH>
FUNCTION void keep_sums(LOCAL const HaloAccumulators<WIDTH>& sums, SHARED acc* slots, int lane) {
  enum { N = CHANNELS_FASTEST && X::RUN > 1 ? 2 : 1 };
  UNROLL for (int i = 0; i < ROW_TILES * X::ROWS; ++i) {
    UNROLL for (int t = 0; t < HaloAccumulators<WIDTH>::COLUMN_TILES; ++t) {
      UNROLL for (int j = 0; j < X::COLUMNS; j += N) {
        const int m = i / X::ROWS, r = i % X::ROWS, row = X::row(lane, r),
                  column = X::column(lane, j);
        if (X::column(0, j) >= WIDTH || column >= WIDTH) continue;
        AlignedArray<acc, N> run;
        UNROLL for (int e = 0; e < N; ++e)
          run.of[e] = sums.tiles[m][t].of[r][j + e];
        // The pattern of slots repeats, so most of each address is a constant.
        const int whole_rows = (CHANNELS_FASTEST ? m : m / 2 * 2) * X::M,
                  whole_columns = CHANNELS_FASTEST ? 0 : t * WIDTH + X::column(0, j) / 8 * 8;
        SHARED acc* const own =
            slots + slot_of<CHANNELS_FASTEST>(m * X::M - whole_rows + row,
                                              t * WIDTH - whole_columns + column);
        *(SHARED AlignedArray<acc, N>*)(own +
                                        slot_of<CHANNELS_FASTEST>(whole_rows, whole_columns)) = run;
      }
    }
  }
}

template <int WIDTH>
FUNCTION bool is_doubtful(LOCAL const HaloAccumulators<WIDTH>& sums) {
  kw_careful::Doubts doubts = {};
  UNROLL for (int i = 0; i < ROW_TILES * X::ROWS * X::COLUMNS; i += 2) {
    const int m = i % ROW_TILES, r = i / ROW_TILES % X::ROWS, j = i / ROW_TILES / X::ROWS;
    UNROLL for (int t = 0; t < HaloAccumulators<WIDTH>::COLUMN_TILES; ++t)
      if (X::column(0, j) < WIDTH)
        doubts.add(i / 2, sums.tiles[m][t].of[r][j], sums.tiles[m + 1][t].of[r][j]);
  }
  return doubts.any();
}

// Where groups are joined, an infinity or a NaN in one meets the zeros of another, and makes its
// sums NaN; and bf16's sums may overflow. So a lane works out again each that is not finite.
template <bool CHANNELS_FASTEST, int WIDTH>
FUNCTION void mend_sums(SHARED acc* slots, Arrays arrays, PARAMETER Scalars& scalars,
                        PARAMETER HaloLayout& layout, Block block, int first_position,
                        int first_column, int lane) {
  PARAMETER Geometry& geometry = layout.geometry;
  NO_UNROLL for (int i = 0;
                 i < ROW_TILES * X::ROWS * HaloAccumulators<WIDTH>::COLUMN_TILES * X::COLUMNS;
                 ++i) {
    const int r = i % (ROW_TILES * X::ROWS), j = i / (ROW_TILES * X::ROWS);
    if (X::column(lane, j % X::COLUMNS) >= WIDTH) continue;
    const int position = r / X::ROWS * X::M + X::row(lane, r % X::ROWS);
    const int column = j / X::COLUMNS * WIDTH + X::column(lane, j % X::COLUMNS);
    SHARED acc& sum = slots[slot_of<CHANNELS_FASTEST>(position, column)];
    const Filters filters = filters_at(layout, first_column + column);
    if (isfinite(sum) || filters.count <= 0 || first_position + position >= layout.positions)
      continue;
    const int channels = int(layout.own_channels.size),
              first_channel = divide_narrow(filters.first, layout.own_filters) * channels;
    const Place output = block.corner + place_in(layout.box, first_position + position);
    sum = careful_sum(has_bias(scalars) ? bias_of(arrays, geometry, filters.first) : 0, arrays,
                      in_memory(layout).geometry, block.image, filters.first, first_channel,
                      channels, output);
  }
}

// The sums pass through shared memory, so that each lane gets runs of four that are neighbours in
// the result.
template <bool CHANNELS_FASTEST, int WIDTH>
FUNCTION void finish_tiles(LOCAL const HaloAccumulators<WIDTH>& sums, SHARED acc* slots,
                           Arrays arrays, PARAMETER Scalars& scalars, PARAMETER HaloLayout& layout,
                           Block block, int first_position, int first_column, int lane) {
  keep_sums<CHANNELS_FASTEST>(sums, slots, lane);
  if ((kw_careful::MAY_LEAVE_RANGE || layout.joined > 1) && is_doubtful(sums))
    mend_sums<CHANNELS_FASTEST, WIDTH>(slots, arrays, scalars, layout, block, first_position,
                                       first_column, lane);
  barrier();

  // A lane's runs all start at the same place along the fast axis. The lanes share the work of
  // finding the places along the slow one.
  enum {
    FAST = CHANNELS_FASTEST ? WARP_COLUMNS : WARP_POSITIONS,
    SLOW = WARP_COLUMNS * WARP_POSITIONS / FAST
  };
  enum { FOUND = int(WARP) < SLOW ? int(WARP) : int(SLOW), AT_ONCE = WARP * 4 / FAST };
  PARAMETER Steps &residual = layout.geometry.residual, &result = layout.geometry.result;
  const int fast = lane * 4 % FAST;
  const Spot own = CHANNELS_FASTEST ? spot_of_column(layout, first_column, fast)
                                    : spot_of_position(layout, block, first_position + fast);
  GLOBAL T* const to =
      settled(arrays.result +
              offset_of(result, block.image, filters_at(layout, first_column).first, block.corner) +
              own.offset);
  NO_UNROLL for (int first = 0; first < SLOW; first += WARP) {
    const Spot found = CHANNELS_FASTEST
                           ? spot_of_position(layout, block, first_position + first + lane)
                           : spot_of_column(layout, first_column, lane % SLOW);
    const int offer = found.count > 0 ? found.offset : NOWHERE;
    const bool is_relu = scalars.activation == Activation::relu;
    if (layout.stores_vectors && !has_residual(scalars) &&
        (is_relu || scalars.activation == Activation::none)) {
      const acc least = is_relu ? 0 : -infinity();
      UNROLL for (int done = 0; done < FOUND; done += AT_ONCE) {
        const int holder = done + lane * 4 / FAST, offset = shuffle(offer, holder);
        AlignedArray<acc, 4> run = run_at<CHANNELS_FASTEST>(slots, fast, first + holder);
        UNROLL for (int j = 0; j < 4; ++j)
          run.of[j] = max(run.of[j], least);
        if (offset != NOWHERE && own.count > 0) store_together<4>(run.of, to + offset);
      }
      continue;
    }
    NO_UNROLL for (int done = 0; done < FOUND; done += AT_ONCE) {
      const int holder = done + lane * 4 / FAST, offset = shuffle(offer, holder);
      const int position = CHANNELS_FASTEST ? first + holder : fast,
                column = CHANNELS_FASTEST ? fast : first + holder;
      AlignedArray<acc, 4> run = run_at<CHANNELS_FASTEST>(slots, fast, first + holder);
      const int count = offset == NOWHERE ? 0 : own.count;
      if (has_residual(scalars)) {
        const int filter = filters_at(layout, first_column + column).first;
        const Place place = block.corner + place_in(layout.box, first_position + position);
        add_elements<4>(run.of, arrays.residual + offset_of(residual, block.image, filter, place),
                        CHANNELS_FASTEST ? residual.channel : residual.along[0], count);
      }
      activate_all<4>(run.of, scalars.activation);
      if (count > 0)
        store_elements<4>(run.of, to + offset, CHANNELS_FASTEST ? result.channel : result.along[0],
                          count);
    }
  }
}

// Adds what the halo holds to the first TILES tiles of columns, which are those of GROUPS_USED
// groups. Weights are read a step early, so the last step reads some spare ones.
template <int TILES, int GROUPS_USED, int WIDTH>
FUNCTION void add_steps(LOCAL HaloAccumulators<WIDTH>& sums, SHARED const char* halo,
                        GLOBAL const T* packed, PARAMETER HaloLayout& layout, int first_position,
                        LOCAL const int* starts, int lane) {
  const int group_bytes = int(layout.group_octets.size) * 16,
            last_group = int(layout.line_octets.size) * 16 - group_bytes;
  MatrixB<T> weights[TILES];
  UNROLL for (int t = 0; t < TILES; ++t)
    read_fragment(weights[t], FilterTile<WIDTH>{packed + t * WIDTH * 8}, lane);
  NO_UNROLL for (int step = 0; step < layout.depth / X::K; ++step) {
    const int k = step * X::K, next = k + X::K;
    GLOBAL const T* const later = packed + next / 8 * 8 * WARP_COLUMNS + next % 8;
    MatrixA<T> rows[ROW_TILES];
    UNROLL for (int t = 0; t < TILES; ++t) {
      UNROLL for (int m = 0; m < ROW_TILES; ++m) {
        const HaloTile tile = {halo,
                               &layout,
                               first_position + m * X::M,
                               lane % X::M,
                               starts[m],
                               min(t * group_bytes, last_group),
                               k};
        if (t < GROUPS_USED) load_fragment<true>(rows[m], tile, lane);
      }
      UNROLL for (int m = 0; m < ROW_TILES; ++m)
        multiply_add(sums.tiles[m][t], rows[m], weights[t]);
      read_fragment(weights[t], FilterTile<WIDTH>{later + t * WIDTH * 8}, lane);
    }
  }
}

template <int WIDTH>
FUNCTION void add_chunk(LOCAL HaloAccumulators<WIDTH>& sums, SHARED const char* halo,
                        GLOBAL const T* packed, PARAMETER HaloLayout& layout, int first_position,
                        int lane) {
  enum { TILES = HaloAccumulators<WIDTH>::COLUMN_TILES };
  int starts[ROW_TILES];
  UNROLL for (int m = 0; m < ROW_TILES; ++m)
    starts[m] = window_start(layout, first_position + m * X::M + lane % X::M);
  if (WIDTH > 8 && int(layout.span.size) > WIDTH) {
    add_steps<TILES, 1>(sums, halo, packed, layout, first_position, starts, lane);
  } else if (layout.geometry.groups == 1) {
    add_steps<1, 1>(sums, halo, packed, layout, first_position, starts, lane);
  } else {
    add_steps<TILES, TILES>(sums, halo, packed, layout, first_position, starts, lane);
  }
}

template <int WIDTH>
FUNCTION void convolve_box(Arrays arrays, PARAMETER Scalars& scalars, PARAMETER HaloLayout& layout,
                           GLOBAL const T* packed, SHARED Words<4>* memory, u32 number,
                           int thread_index) {
  PARAMETER Geometry& geometry = layout.geometry;
  Block block;
  block.first_column = fast_divmod(number, layout.slabs) * layout.warps_across * WARP_COLUMNS;
  block.first_group = divide_narrow(block.first_column, layout.span);
  UNROLL for (int a = 0; a < AXES; ++a)
    block.corner.at[a] = fast_divmod(number, layout.boxes[a]) * int(layout.box[a].size);
  block.image = number;

  const int warp = u32(thread_index) / WARP, lane = u32(thread_index) % WARP;
  const int first_position = (warp >> (layout.warps_across - 1)) * WARP_POSITIONS;
  const int first_column = block.first_column + (warp & (layout.warps_across - 1)) * WARP_COLUMNS;
  HaloAccumulators<WIDTH> sums = {};
  if (has_bias(scalars)) {
    UNROLL for (int t = 0; t < HaloAccumulators<WIDTH>::COLUMN_TILES; ++t) {
      const Filters filters = filters_at(layout, first_column + t * WIDTH);
      UNROLL for (int j = 0; j < X::COLUMNS; ++j) {
        const int column = X::column(lane, j);
        const acc bias =
            column < filters.count ? bias_of(arrays, geometry, filters.first + column) : 0;
        UNROLL for (int i = 0; i < ROW_TILES * X::ROWS; ++i)
          sums.tiles[i / X::ROWS][t].of[i % X::ROWS][j] = bias;
      }
    }
  }

  if (thread_index == 0) memory[0] = Words<4>{};
  packed += i64(first_column) * layout.chunks * layout.depth;
  NO_UNROLL for (int chunk = 0; chunk < layout.chunks;
                 ++chunk, packed += layout.depth * WARP_COLUMNS) {
    fill_halo((SHARED T*)memory, arrays.x, layout, block, chunk, thread_index);
    barrier();
    if (first_position < layout.positions)
      add_chunk(sums, (SHARED const char*)memory, packed, layout, first_position, lane);
    barrier();
  }
  SHARED acc* const slots = (SHARED acc*)memory + warp * WARP_POSITIONS * WARP_COLUMNS;
  if (layout.result_channels_fastest) {
    finish_tiles<true>(sums, slots, arrays, scalars, layout, block, first_position, first_column,
                       lane);
  } else {
    finish_tiles<false>(sums, slots, arrays, scalars, layout, block, first_position, first_column,
                        lane);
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
  const bool is_own = member == divide_narrow(filters.first, layout.own_filters) % layout.joined;
  const Place place = place_in(layout.taps, tap * layout.folded + folded_tap);
  Vector<T, 1> value = {};
  if (filters.count > 0 && is_own && is_in_window && folded_tap < u32(layout.folded))
    value = load_aligned<1>(weight + offset_of(geometry.weight, filters.first, channel, place));
  store_aligned<1>(packed + index, value);
}
