// CUDA's atomics and fences. One thread runs at a time, so plain accesses are atomic and ordered.
#pragma once

inline void __threadfence() { kw_sim_fence(); }
inline void __threadfence_block() {}
inline void __threadfence_system() { kw_sim_fence(); }

template <class V>
V __ldg(const V* address) {
  return *address;
}

#define KW_DEFINE(name, result)                 \
  template <class V, class W>                   \
  V name(V* address, W operand) {               \
    kw_sim_atomically(true);                    \
    const V old = *address, value = V(operand); \
    *address = (result);                        \
    kw_sim_atomically(false);                   \
    return old;                                 \
  }
KW_DEFINE(atomicAdd, old + value)
KW_DEFINE(atomicSub, old - value)
KW_DEFINE(atomicExch, value)
KW_DEFINE(atomicMax, old > value ? old : value)
KW_DEFINE(atomicMin, old < value ? old : value)
KW_DEFINE(atomicInc, old >= value ? 0 : old + 1)
KW_DEFINE(atomicAnd, old& value)
KW_DEFINE(atomicOr, old | value)
KW_DEFINE(atomicXor, old ^ value)
#undef KW_DEFINE

template <class V, class W, class X>
V atomicCAS(V* address, W expected, X value) {
  const V old = atomicOr(address, 0);
  return old == V(expected) ? atomicExch(address, value) : old;
}
