// The calls that GCC and clang put in a kernel under -fsanitize=thread,bounds.
#include <cstdint>
#include <cstring>

#include "sim/watch.h"

namespace {

using kw::sim::watch_access;

// The compiler emits these calls for accesses whose type promises alignment, up to 8 bytes.
void watch_aligned(const void* address, std::size_t size, bool is_write) {
  watch_access(address, size, is_write);
  if (reinterpret_cast<std::uintptr_t>(address) % (size < 8 ? size : 8))
    kw::sim::stop_at_site("an access of " + std::to_string(size) + " bytes is misaligned");
}

template <class V>
V* atomic_place(V* address, bool is_write = true) {
  kw_sim_atomically(true);
  watch_aligned(address, sizeof(V), is_write);
  kw_sim_atomically(false);
  return address;
}

}  // namespace

extern "C" {

#define KW_DEFINE(size)                                                         \
  void __tsan_read##size(void* at) { watch_aligned(at, size, false); }          \
  void __tsan_write##size(void* at) { watch_aligned(at, size, true); }          \
  void __tsan_unaligned_read##size(void* at) { watch_access(at, size, false); } \
  void __tsan_unaligned_write##size(void* at) { watch_access(at, size, true); }
KW_DEFINE(1)
KW_DEFINE(2)
KW_DEFINE(4)
KW_DEFINE(8)
KW_DEFINE(16)
#undef KW_DEFINE

void __tsan_read_range(void* at, std::size_t size) { watch_access(at, size, false); }
void __tsan_write_range(void* at, std::size_t size) { watch_access(at, size, true); }

void* __tsan_memmove(void* to, const void* from, std::size_t size) {
  watch_access(from, size, false);
  watch_access(to, size, true);
  return std::memmove(to, from, size);
}

void* __tsan_memcpy(void* to, const void* from, std::size_t size) {
  return __tsan_memmove(to, from, size);
}

void* __tsan_memset(void* to, int byte, std::size_t size) {
  watch_access(to, size, true);
  return std::memset(to, byte, size);
}

#define KW_UPDATE(bits, name, builtin)                                               \
  std::uint##bits##_t __tsan_atomic##bits##_##name(std::uint##bits##_t* at,          \
                                                   std::uint##bits##_t value, int) { \
    return builtin(atomic_place(at), value, __ATOMIC_RELAXED);                       \
  }
#define KW_DEFINE(bits, V)                                                                    \
  KW_UPDATE(bits, store, __atomic_exchange_n)                                                 \
  KW_UPDATE(bits, exchange, __atomic_exchange_n)                                              \
  KW_UPDATE(bits, fetch_add, __atomic_fetch_add)                                              \
  KW_UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                              \
  KW_UPDATE(bits, fetch_and, __atomic_fetch_and)                                              \
  KW_UPDATE(bits, fetch_or, __atomic_fetch_or)                                                \
  KW_UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                              \
  V __tsan_atomic##bits##_load(V* at, int) { return *atomic_place(at, false); }               \
  V __tsan_atomic##bits##_compare_exchange_val(V* at, V expected, V value, int, int) {        \
    return __sync_val_compare_and_swap(atomic_place(at), expected, value);                    \
  }                                                                                           \
  bool __tsan_atomic##bits##_compare_exchange_strong(V* at, V* expected, V value, int, int) { \
    return __atomic_compare_exchange_n(atomic_place(at), expected, value, false, 0, 0);       \
  }                                                                                           \
  bool __tsan_atomic##bits##_compare_exchange_weak(V* at, V* expected, V value, int, int) {   \
    return __tsan_atomic##bits##_compare_exchange_strong(at, expected, value, 0, 0);          \
  }
KW_DEFINE(32, std::uint32_t)
KW_DEFINE(64, std::uint64_t)
#undef KW_DEFINE
#undef KW_UPDATE

void __tsan_atomic_thread_fence(int) { kw_sim_fence(); }

void __ubsan_handle_out_of_bounds(void*, long index) {
  kw::sim::stop_at_site("out of bounds: an array has no element " + std::to_string(int(index)));
}

void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void**) {}
void __tsan_vptr_update(void**, void*) {}
void __sanitizer_cov_trace_pc() {}
}
