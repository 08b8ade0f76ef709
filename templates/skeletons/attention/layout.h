// What attention.j2's plan tells its kernels.
//
// A tile is some queries of one head, by a slice of the values' columns. The first `whole` tiles
// are each done by one block. The rest are laid end to end, `pitch` units to a tile, and cut into
// equal ranges, as in stream-K. What range r has of tile `whole + t` is a split, whose partial
// result goes to place r + t of a workspace.
struct AttentionSchedule {
  enum { MOST_TOKENS = 0x7fff0000 };       // which leaves room in an int to add a tile's side
  Extent slices, row_tiles, heads, group;  // `group` heads share a key head
  // Heads are taken in sections, within which the tiles go by their length.
  Extent section, last_section, section_tiles;
  Extent pitch, range;
  Extent stages;     // pipeline stages for each tile of keys: chunks of K, and then of V
  Extent tile_rows;  // that exist in a head's first tile
  Extent queries;    // of a head, before any are packed
  i32 is_packed;
  i32 is_plain;  // it has no lengths and no window, and a diagonal only if heads are not packed
  i32 capacity, window;  // the most keys of a sequence, and of those that a query sees
  i32 rows, columns;
  i32 tiles, whole, ranges, sections;
  i32 key_chunks, value_chunks;
  i32 is_causal;
  i32 checks;  // whether a row may need the second path
};
