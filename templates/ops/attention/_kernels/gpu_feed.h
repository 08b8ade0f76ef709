// Brings a piece's operands to shared memory, in chunks of LINE columns, so that any width takes
// the same room. A step is its chunks of k, each with one of q, and then its chunks of v. There
// are two buffers: one fills while the other is read. Queries that fit in theirs stay there.

enum {
  THREADS = KW_GPU_THREADS(WARP),
  ROWS = IS_FEW ? int(GPU_FEW_ROWS) : KW_GPU_ROWS(sizeof(T), HAS_ASYNC_COPY),
  SLICE = KW_GPU_COLUMNS(sizeof(T), HAS_ASYNC_COPY),
  STEP = IS_FEW ? int(GPU_FEW_KEYS) : KW_GPU_KEYS(sizeof(T)),
  LINE_VECTORS = WARP == 1 ? 16 / VECTOR : 8,  // the iOS simulator has half the shared memory
  LINE = LINE_VECTORS * VECTOR,
};

// A line's vectors are permuted, so that those of lines that are read together are in different
// banks. The pattern repeats every 16 lines.
FUNCTION int place_in_chunk(int line, int place) {
  return line * LINE + (place ^ ((line ^ (line >> 3 & 1)) & (LINE_VECTORS - 1)) * VECTOR);
}

// 16 lines of a chunk, or as many as the matrix unit's depth, for load_fragment.
struct ChunkPart {
  SHARED const T* chunk;
  int first_line, first_place;
  FUNCTION SHARED const T* at(int line, int place) const {
    return chunk + first_line / 16 * 16 * LINE +
           place_in_chunk(first_line % 16 + line, first_place + place);
  }
};

// The part of an array that a chunk takes. What lies beyond `tokens` and `columns` becomes 0.
struct Source {
  GLOBAL const T* corner;
  i64 token_stride, column_stride;
  int tokens, columns;
  bool has_vectors;
};

template <int LINES>
FUNCTION void copy_chunk(SHARED T* to, Source from, int thread_index) {
  if (from.has_vectors) {
    enum { APART = THREADS / LINE_VECTORS };
    const int line = thread_index / LINE_VECTORS, place = thread_index % LINE_VECTORS * VECTOR;
    if (LINES < APART && line >= LINES) return;
    const int left = place < from.columns ? from.tokens - line : 0;
    GLOBAL const T* next = from.corner + line * from.token_stride + place;
    to += place_in_chunk(line, place);
    UNROLL for (int i = 0; i < LINES; i += APART, next += APART * from.token_stride)
      copy_async<16>(to + i * LINE, next, i < left);
    return;
  }
  // A thread gathers a vector at a time, and neighbouring threads take neighbouring tokens.
  typedef Number<T>::Bits Bits;
  NO_UNROLL for (u32 i = thread_index; i < LINES * LINE_VECTORS; i += THREADS) {
    const int line = i % LINES, place = i / LINES * VECTOR,
              count = line < from.tokens ? from.columns - place : 0;
    GLOBAL const Bits* next =
        (GLOBAL const Bits*)from.corner + line * from.token_stride + place * from.column_stride;
    AlignedArray<Bits, VECTOR> vector;
    UNROLL for (int j = 0; j < VECTOR; ++j, next += from.column_stride)
      vector.of[j] = j < count ? *next : Bits(0);
    *(SHARED AlignedArray<Bits, VECTOR>*)(to + place_in_chunk(line, place)) = vector;
  }
}

struct Feed {
  GLOBAL const T *q, *k, *v;  // at the tile's corner, and at the keys of the next copy
  SHARED T *queries, *chunks;
  int thread_index, rows, columns, depth_chunks, value_chunks;
  i64 keys_left;
  int chunk, buffer;  // of the next copy
  bool copies_q;
};

FUNCTION void start_copy(LOCAL Feed& feed, PARAMETER AttentionLayout& layout) {
  if (feed.keys_left <= 0) return;
  const bool is_k = feed.chunk < feed.depth_chunks;
  const int first = (is_k ? feed.chunk : feed.chunk - feed.depth_chunks) * LINE;
  const int columns = (is_k ? layout.width : feed.columns) - first;
  const i64 column_stride = is_k ? layout.k.column : layout.v.column;
  const Source keys = {(is_k ? feed.k : feed.v) + first * column_stride,
                       is_k ? layout.k.token : layout.v.token,
                       column_stride,
                       int(min(feed.keys_left, i64(STEP))),
                       columns,
                       bool(layout.vectors & (is_k ? K_VECTORS : V_VECTORS))};
  copy_chunk<STEP>(feed.chunks + feed.buffer * STEP * LINE, keys, feed.thread_index);
  if (is_k && feed.copies_q) {
    const Source queries = {
        feed.q + first * layout.q.column, layout.q.token, layout.q.column, feed.rows, columns,
        bool(layout.vectors & Q_VECTORS)};
    copy_chunk<ROWS>(feed.queries + feed.chunk % 2 * ROWS * LINE, queries, feed.thread_index);
  }
  commit_copies();
  if (++feed.chunk == feed.depth_chunks + feed.value_chunks) {
    feed.chunk = 0;
    feed.keys_left -= STEP;
    feed.k += STEP * layout.k.token;
    feed.v += STEP * layout.v.token;
    feed.copies_q = feed.depth_chunks > 2;
  }
}

FUNCTION Feed start_feed(Arrays arrays, PARAMETER AttentionLayout& layout, Piece piece,
                         SHARED T* queries, SHARED T* chunks, int thread_index) {
  const i64 first_key = piece.first_step * STEP;
  Feed feed;
  feed.q = arrays.q + offset_of(layout.q, piece.batch, piece.head, piece.first_query, 0);
  feed.k = arrays.k + offset_of(layout.k, piece.batch, piece.key_head, first_key, 0);
  feed.v =
      arrays.v + offset_of(layout.v, piece.batch, piece.key_head, first_key, piece.first_column);
  feed.queries = queries;
  feed.chunks = chunks;
  feed.thread_index = thread_index;
  feed.rows = int(min(layout.queries - piece.first_query, i64(ROWS)));
  feed.columns = min(layout.value_width - piece.first_column, int(SLICE));
  feed.depth_chunks = (max(layout.width, 1) + LINE - 1) / LINE;
  feed.value_chunks = (feed.columns + LINE - 1) / LINE;
  feed.keys_left = min(layout.keys, piece.end_step * STEP) - first_key;
  feed.chunk = feed.buffer = 0;
  feed.copies_q = true;
  start_copy(feed, layout);
  return feed;
}

// Waits for a chunk. By then the block has finished with the one before, whose buffer is refilled.
FUNCTION SHARED const T* next_chunk(LOCAL Feed& feed, PARAMETER AttentionLayout& layout) {
  await_copies<0>();
  barrier();
  SHARED const T* ready = feed.chunks + feed.buffer * STEP * LINE;
  feed.buffer ^= 1;
  start_copy(feed, layout);
  return ready;
}
