#include "_activation.h"

void plan(Call& call) { multiply(call, declared_matrices<5>(call), 0, has_slow_activation(call)); }
