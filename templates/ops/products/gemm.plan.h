void plan(Call& call) {
  if (call.argument("beta").real == 0) call.omit("c");
  auto product = stacked_matrices<4>(call);
  if (call.argument("alpha").real == 0) product.size_k = 0;
  multiply(call, product);
}
