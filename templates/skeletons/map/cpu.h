// Computes `count` contiguous elements. `arrays` is an op's Arrays: a pointer for each array, and
// perhaps one for its faults.
using SpanFunction = void (*)(const void* arrays, const void* scalars, int count);

// Calls `run` on each tile of a task. It is not inlined, so that an op's instances share one copy.
template <int ARRAYS>
__attribute__((noinline)) void for_each_tile(const MapPacked<ARRAYS>& layout, int block,
                                             const void* arrays, int arrays_bytes,
                                             const void* scalars, SpanFunction run) {
  alignas(64) char buffers[MAP_PACKED_BYTES + 128 * ARRAYS];
  char *data[ARRAYS + 1] = {}, *spans[ARRAYS + 1], *corners[ARRAYS], *packed[ARRAYS] = {};
  __builtin_memcpy(data, arrays, arrays_bytes);
  spans[ARRAYS] = data[ARRAYS];
  KwCopyAxis box[MAX_AXES] = {};
  const i64 first = (layout.first_block + block) * layout.task_tiles;
  for (i64 tile = first; tile < min(first + layout.task_tiles, layout.tiles); ++tile) {
    Offsets<ARRAYS> at = {};
    i64 count = 1, index = tile;
    bool is_alike = true;  // it has the last tile's shape
    for (int a = 0; a < layout.rank; ++a) {
      const auto& axis = layout.axes[a];
      const i64 start = fast_divmod(index, axis.tiles) * axis.tile;
      const i64 size = min(axis.size - start, axis.tile);
      is_alike &= size == box[a].size;
      box[a] = {size, count};
      count *= size, at = advance(at, axis.step, start);
    }
    char* buffer = buffers;
    for (int k = 0; k < ARRAYS; ++k) {
      spans[k] = corners[k] = data[k] + at.of[k] * layout.bytes[k];
      if (!(layout.packs >> k & 1)) continue;
      spans[k] = buffer;
      buffer += (layout.capacity * layout.bytes[k] + 127) & -64;  // apart in the cache's sets
      if (!(layout.reads >> k & 1) || (is_alike && packed[k] == corners[k])) continue;
      for (int a = 0; a < layout.rank; ++a) box[a].from = layout.axes[a].step.of[k];
      kw_copy_box(spans[k], packed[k] = corners[k], layout.bytes[k], box, layout.rank);
    }
    run(spans, scalars, int(count));
    for (int k = 0; k < ARRAYS; ++k) {
      if (!((layout.packs & layout.writes) >> k & 1)) continue;
      KwCopyAxis back[MAX_AXES];
      for (int a = 0; a < layout.rank; ++a)
        back[a] = {box[a].size, layout.axes[a].step.of[k], box[a].to};
      kw_copy_box(corners[k], spans[k], layout.bytes[k], back, layout.rank);
    }
  }
}

// MAP_CHUNK contiguous elements, as a loop reads and writes them. Any but f16 are converted in the
// loop itself.
template <class E>
struct Chunk {
  E* data;

  FUNCTION void load() {}
  FUNCTION auto operator[](int j) const { return data[j]; }
  template <class A>
  FUNCTION void set(int j, A value) {
    data[j] = value;
  }
  FUNCTION void store() {}
};

template <>
struct Chunk<bf16> {
  bf16* data;

  FUNCTION void load() {}
  FUNCTION float operator[](int j) const { return read_element(data + j); }
  FUNCTION void set(int j, float value) {
    // The compiler can tell when a body has only chosen among its inputs or changed their signs.
    const u32 dropped = as_bits(value) & 0xffffu;
    if (__builtin_constant_p(dropped) && dropped == 0)
      data[j].bits = u16(as_bits(value) >> 16);
    else
      data[j].bits = u16(bf16_bits(value));
  }
  FUNCTION void store() {}
};

template <>
struct Chunk<f16> {
  f16* data;
  alignas(64) float values[MAP_CHUNK];

  FUNCTION Chunk(f16* data) : data(data) {}
  FUNCTION void load() { widen_f16_vectors((const u16*)data, values, MAP_CHUNK); }
  FUNCTION float operator[](int j) const { return values[j]; }
  FUNCTION void set(int j, float value) { values[j] = value; }
  FUNCTION void store() { narrow_f16_vectors(values, (u16*)data, MAP_CHUNK); }
};

// GCC cannot vectorise a test for NaN of what ?: has chosen, as in the clamp min(max(x, a), b). The
// test is of the second argument, where it leaves the loop if that is a bound.
FUNCTION float max(float a, float b) { return choose((a <= b) | (b != b), b, a); }
FUNCTION float min(float a, float b) { return choose((a >= b) | (b != b), b, a); }
FUNCTION double max(double a, double b) { return choose((a <= b) | (b != b), b, a); }
FUNCTION double min(double a, double b) { return choose((a >= b) | (b != b), b, a); }
