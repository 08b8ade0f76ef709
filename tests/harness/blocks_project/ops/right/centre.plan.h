void plan(Call& call) {
  const i64 m = call.array("x").shape[0], n = call.array("x").shape[1];
  const Buffer means = call.workspace(n * size_of(acc_of(call.dtype)));
  launch_body(call, {divide_up(n, 32)}, {32}, 0, means);
  launch_body(call, {divide_up(n, 32), m}, {32}, 1, means);
}
