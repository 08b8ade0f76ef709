// Has reports name the line of native code that synchronised. It goes after any dialect prelude.
#pragma once

#define KW_HERE(call) (kw_at(__FILE__, __LINE__, false), call)
#define __syncthreads() KW_HERE(__syncthreads())
#define __syncthreads_count(...) KW_HERE(__syncthreads_count(__VA_ARGS__))
#define __syncthreads_and(...) KW_HERE(__syncthreads_and(__VA_ARGS__))
#define __syncthreads_or(...) KW_HERE(__syncthreads_or(__VA_ARGS__))
#define __syncwarp(...) KW_HERE(__syncwarp(__VA_ARGS__))
#define __shfl_sync(...) KW_HERE(__shfl_sync(__VA_ARGS__))
#define __shfl_up_sync(...) KW_HERE(__shfl_up_sync(__VA_ARGS__))
#define __shfl_down_sync(...) KW_HERE(__shfl_down_sync(__VA_ARGS__))
#define __shfl_xor_sync(...) KW_HERE(__shfl_xor_sync(__VA_ARGS__))
#define __ballot_sync(...) KW_HERE(__ballot_sync(__VA_ARGS__))
#define __any_sync(...) KW_HERE(__any_sync(__VA_ARGS__))
#define __all_sync(...) KW_HERE(__all_sync(__VA_ARGS__))
