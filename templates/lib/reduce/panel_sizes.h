// A CPU task that vectorises across lines takes a tile of them. A panel is some steps of a tile.
enum {
  PANEL_LINES = 512,
  PANEL_ELEMENTS = 4096,
  PANEL_LANES = 16,  // the most in a SIMD vector. A panel's lines are padded to whole vectors
};

// The most steps in a panel of that many lines: whole batches of states.
constexpr int panel_steps(int lines) {
  return PANEL_ELEMENTS / ((lines + PANEL_LANES - 1) & -PANEL_LANES) / 8 * 8;
}
