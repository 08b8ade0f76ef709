void plan(Call& call) { multiply(call, stacked_matrices<3>(call)); }
