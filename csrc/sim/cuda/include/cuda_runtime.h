// What a kernel uses of this header is in sim/cuda/prelude.h and sim/cuda/native.h.
