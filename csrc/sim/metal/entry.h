// Where a lowered kernel's parameters get their values.
#pragma once

#include "sim/metal/call.h"

// Only a number can be cast from one address space to another.
inline ulong kw_sim_address(const void* pointer) { return ulong(pointer); }

// The address of a buffer, whose `size` is 0, or of a value.
inline ulong kw_sim_argument(KwSimCall* call, int index, uint size) {
  if (call->arguments)
    return size ? ulong(call->arguments[index]) : *(const ulong*)call->arguments[index];
  call->argument_sizes[index] = size;
  if (call->argument_count <= index) call->argument_count = index + 1;
  return ulong(call);
}

inline uint3 kw_sim_axes(KwSimIndex index) { return uint3{index.x, index.y, index.z}; }

// Each built-in is a type, so that it is read only while a block runs.
#define KW_DEFINE(name, value)      \
  enum KwSim_##name{kw_sim_##name}; \
  inline auto kw_sim_builtin(KwSim_##name) { return value; }
#define KW_BLOCK kw_sim_axes(kw_sim_block_size())
KW_DEFINE(thread_position_in_threadgroup, kw_sim_axes(kw_sim_thread_id()))
KW_DEFINE(threadgroup_position_in_grid, kw_sim_axes(kw_sim_block_id()))
KW_DEFINE(thread_position_in_grid,
          kw_sim_axes(kw_sim_block_id()) * KW_BLOCK + kw_sim_axes(kw_sim_thread_id()))
KW_DEFINE(threads_per_threadgroup, KW_BLOCK)
KW_DEFINE(threadgroups_per_grid, kw_sim_axes(kw_sim_grid_size()))
KW_DEFINE(threads_per_grid, KW_BLOCK* kw_sim_axes(kw_sim_grid_size()))
KW_DEFINE(thread_index_in_threadgroup, kw_thread_index())
KW_DEFINE(thread_index_in_simdgroup, kw_lane())
KW_DEFINE(threads_per_simdgroup, kw_warp_size())
KW_DEFINE(thread_execution_width, kw_warp_size())
KW_DEFINE(simdgroup_index_in_threadgroup, kw_thread_index() / kw_warp_size())
KW_DEFINE(simdgroups_per_threadgroup,
          (KW_BLOCK.x * KW_BLOCK.y * KW_BLOCK.z - 1) / kw_warp_size() + 1)
#undef KW_BLOCK
#undef KW_DEFINE

template <class V, class Builtin>
V kw_sim_number(KwSimCall* call, Builtin builtin) {
  static_assert(__is_same(V, uint) || __is_same(V, ushort), "this built-in is a uint or a ushort");
  return call->arguments ? V(kw_sim_builtin(builtin)) : V();
}

template <class V, class Builtin>
V kw_sim_position(KwSimCall* call, Builtin builtin) {
  const uint3 axes = call->arguments ? kw_sim_builtin(builtin) : uint3{};
  if constexpr (__is_same(V, uint3) || __is_same(V, ushort3)) {
    return __builtin_convertvector(axes, V);
  } else if constexpr (__is_same(V, uint2) || __is_same(V, ushort2)) {
    return __builtin_convertvector(axes.xy, V);
  } else {
    static_assert(__is_same(V, uint) || __is_same(V, ushort),
                  "this built-in is a uint or a ushort, or a vector of two or three");
    return V(axes.x);
  }
}
