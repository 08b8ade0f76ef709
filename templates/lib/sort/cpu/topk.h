// The work of a CPU thread in kernel/sorting.j2's topk.

// Leaves the k greatest in `items`, in order. Only what beats the k-th so far is looked at twice. A
// few are kept in order by insertion. More are gathered, and cut back to k when `items` is full.
template <class E, class Item, class Row>
FUNCTION void topk_in_turn(Item* items, int capacity, Row row, int k) {
  typedef typename Item::Key Key;
  enum { N = 32, FEW = 16, SHORT = 4 };
  const KeyOrder<E> order = KeyOrder<E>::of(true);
  const int seeded = row.size <= SHORT ? int(row.size) : k;
  for (int j = 0; j < seeded; ++j) items[j] = Item::of(order.key(element_bits<E>(row, j)), j);
  serial_sort<Ascending>(items, seeded, k <= FEW ? 0 : k - 1, k);
  Key bound = items[k - 1].key();
  int count = k;
  for (i64 first = seeded; first < row.size; first += N) {
    const i64 from = max(min(first, row.size - N), i64(0));  // a whole vector, if the row has one
    const Vector<E, N> vector = row.template load<N>(from);
    Key keys[N];
    u32 beating = 0;
    for (int j = 0; j < N; ++j) {
      keys[j] = order.key(bits_at(vector, j));
      beating |= u32(keys[j] < bound) << j;
    }
    if (!beating) continue;
    beating &= ~0u << (first - from) & ~0u >> (N - min(row.size, i64(N)));
    for (; beating; beating &= beating - 1) {
      const int j = __builtin_ctz(beating);
      const Item item = Item::of(keys[j], u32(from + j));
      if (k > FEW) {
        items[count++] = item;
      } else if (item < items[k - 1]) {
        int at = k - 1;
        for (; at > 0 && item < items[at - 1]; --at) items[at] = items[at - 1];
        items[at] = item;
      }
    }
    if (count + N > capacity) serial_sort<Ascending>(items, count, k - 1, k), count = k;
    bound = items[k - 1].key();
  }
  if (k > FEW) serial_sort<Ascending>(items, count, 0, k);
}
