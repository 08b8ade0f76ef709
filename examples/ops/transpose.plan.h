void plan(Call& call) {
  call.require_dense();
  const View &x = call.array("x"), &result = call.array("result");
  const i32 rows = x.shape[0], columns = x.shape[1];
  const i32 tiles = (rows + 31) / 32 * ((columns + 31) / 32);
  call.launch(call.symbol("transpose_tiles"), {tiles}, {32, 8}, x, result, rows, columns);
}
