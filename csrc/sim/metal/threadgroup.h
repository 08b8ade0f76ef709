// What a threadgroup variable is lowered to, once its type has been named.
#pragma once

#define KW_SIM_ALIGNED(bytes) __attribute__((aligned(bytes)))

#define KW_SIM_THREADGROUP(name)         \
  static __global char kw_key_of_##name; \
  kw_type_of_##name& name =              \
      *(kw_type_of_##name*)kw_sim_share(&kw_key_of_##name, sizeof(kw_type_of_##name), #name)
