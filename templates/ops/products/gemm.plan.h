void plan(Call& call) {
  if (call.argument("beta").real == 0) call.omit("c");
  multiply(call, stacked_matrices<4>(call));
}
