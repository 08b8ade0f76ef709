void plan(Call& call) {
  call.require_dense();
  const View &x = call.array("x"), &y = call.array("result");
  call.require(x.dtype == DType::f32 && x.strides.size() == 1, "x is a line of f32");
  call.require(call.device_info().processors > 0, "there is no device");
  const Dim3 grid = {i32(x.shape[0])};
  call.launch(call.symbol("double_it"), grid, {1}, x, y);
  call.launch(call.kernel("shift"), grid, {1}, y, x.shape[0], float(call.argument("offset").real));
}
