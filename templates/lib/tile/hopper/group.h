// What a consumer thread of sm_90a knows of its asynchronous work. A product is left in flight
// until some Tile's entries are next used, and its stage goes back to the producer only after it.
// In a loop of the usual form the flags are constants, so only the needed waits remain.

// With ping-pong BY_TILES each warpgroup is a consumer, and they take the tiles in turn. Otherwise
// they are one consumer together.
enum : bool { BY_PRODUCTS = PING_PONG == 1, BY_TILES = PING_PONG == 2 };
enum { CONSUMERS = WARPGROUPS * 4 / WARPS };

// The mbarriers come after the stages: "full" and "empty" for each, then a turn for each warpgroup.
FUNCTION u32 mbarrier_at(const char* memory, u32 number) {
  return shared_address(memory + STAGES_AT + STAGES * STAGE_BYTES) + 8 * number;
}

struct Group {
  int warp, lane;
  char* memory;  // moved to this consumer's staging and scratch
  const TensorMap* maps;
  u32 usable_maps;  // a bit for each
  int warpgroup;    // among all the consumers'
  u32 turn_barriers;
  u32 box_place;    // where this lane's row for stmatrix starts in a box
  u32 stores;       // how many boxes this warp has stored
  u32 owed;         // the "empty" mbarrier of a stage that the body has released, or 0
  bool is_in_step;  // between wait() and release()
  bool is_settled;  // no product has started since the last settle(), in this step
  bool has_turn, ends_turn;
  u32 turns;  // that it has taken
  bool has_named_turns;
};

// Ping-pong: the warpgroups start their products in turn, so that one's other work falls in the
// others' products. Named barriers hand over sooner than mbarriers, but ptxas moves one above the
// arithmetic that should precede the turn. So only a skeleton with a branch there asks for them.
enum { TURN_BARRIERS = 4 };

FUNCTION void start_turn(Group& group) {
  const u32 own = group.warpgroup;
  if (!group.has_named_turns)
    mbarrier_wait(group.turn_barriers + 8 * own, (group.turns + (own == 0)) % 2);
  else if (own || group.turns)
    named_barrier(TURN_BARRIERS + own, 2 * WARPGROUP);
  group.turns = group.has_named_turns ? 1 : group.turns + 1;
}

FUNCTION void end_turn(Group& group, bool is_over = true) {
  const u32 next = group.warpgroup + 1 == WARPGROUPS ? 0 : group.warpgroup + 1;
  __syncwarp();
  if (group.has_named_turns) return arrive_at_named_barrier(TURN_BARRIERS + next, 2 * WARPGROUP);
  if (is_over & (group.lane == 0)) arrive(group.turn_barriers + 8 * next);
}

// A turn BY_PRODUCTS ends when they are waited for, or with the first one of the next step.
FUNCTION void take_turn(Group& group) {
  if (!BY_PRODUCTS || group.has_turn) return;
  start_turn(group);
  group.has_turn = true;
}

FUNCTION void pass_turn(Group& group) {
  if (!BY_PRODUCTS || !group.has_turn) return;
  end_turn(group);
  group.has_turn = false;
}

// Every warp that read a stage tells every block that writes to it.
FUNCTION void give_back_stage(Group& group) {
  if (group.owed && group.lane < CLUSTER)
    CLUSTER == 1 ? arrive(group.owed) : arrive_in_block(group.owed, group.lane);
  group.owed = 0;
}

// Waits for the warpgroup's products. Between steps it always waits: ptxas serialises every wgmma
// if it sees a path, such as that from a loop of no steps, on which a wait depends on a flag.
FUNCTION u32 settle(Group& group) {
  if (!group.is_settled) {
    pass_turn(group);
    wgmma_wait<0>();
    give_back_stage(group);
  }
  group.is_settled = group.is_in_step;
  u32 token = 0;
  asm volatile("" : "+r"(token));
  return token;
}

// Keeps the compiler from moving a use of an entry above the settle() that gave the token.
FUNCTION void order_after(u32 token, float& entry) { asm("" : "+f"(entry) : "r"(token)); }
FUNCTION void order_after(u32 token, i32& entry) { asm("" : "+r"(entry) : "r"(token)); }

FUNCTION void synchronize(Group& group) { named_barrier(1 + group.warpgroup % CONSUMERS, THREADS); }

// Panels of 128 bytes a row, side by side, each in the swizzle that TMA and wgmma know.
template <class E, int R, int C>
struct SharedLayout {
  typedef E Held;
  enum { WIDTH = 128 / sizeof(E), PANELS = (C + WIDTH - 1) / WIDTH, PANEL_BYTES = R * 128 };

  static FUNCTION E* at(char* memory, int i, int j) {
    const u32 byte = j * sizeof(E);
    return (E*)(memory + byte / 128 * PANEL_BYTES + swizzled(i, byte / 16) + byte % 16);
  }
};
