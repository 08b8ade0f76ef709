void plan(Call& call) {
  const View &x = call.array("x"), &y = call.array("result");
  const int n = int(x.shape[0]);
  call.launch(call.symbol("twice"), {(n + 63) / 64}, {64}, x, x.strides[0], y, y.strides[0],
              i64(n));
}
