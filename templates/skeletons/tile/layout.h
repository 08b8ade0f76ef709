// What a launch of tile.j2 passes beside kernel.j2's layout.

struct TileGrid {
  i64 first_block;
  u32 size[3];
  u32 count;  // of its clusters
  // In clusters: a plane of x and y, a band of that, and the height of a band and of the last one.
  Extent plane, band, heights[2];
  u32 last_band;
  u32 is_even;  // all tiles take as long
};

template <int MAPS>
struct HopperLaunch {
  struct alignas(64) {
    u64 opaque[16];
  } maps[MAPS + 1];
  TileGrid grid;
  u32 usable_maps;  // a bit for each: every load's is set
};
