// Each gives the value that was there before, and orders no other access. V is i32 or u32.
template <class V>
FUNCTION V atomic_add(V* to, V value) {
  return __atomic_fetch_add(to, value, __ATOMIC_RELAXED);
}

template <class V>
FUNCTION V atomic_or(V* to, V value) {
  return __atomic_fetch_or(to, value, __ATOMIC_RELAXED);
}

template <class V>
FUNCTION V atomic_exchange(V* to, V value) {
  return __atomic_exchange_n(to, value, __ATOMIC_RELAXED);
}

FUNCTION void atomic_add(i64* to, i64 value) { __atomic_fetch_add(to, value, __ATOMIC_RELAXED); }
