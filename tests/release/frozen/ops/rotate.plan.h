void plan(Call& call) {
  const Argument& by = call.argument("by");
  call.require(by.given && by.integer >= 0, "by is negative");
  const i64 n = call.array("x").shape[0];
  const i64 threads = call.on_cpu() ? 32 : call.device_info().warp;
  const Buffer copy = call.workspace(n * size_of(acc_of(call.dtype)));
  for (int pass = 0; pass < 2; ++pass)
    launch_body(call, {divide_up(n, threads)}, {threads}, pass, copy);
}
