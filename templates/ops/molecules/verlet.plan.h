#include <cmath>

void plan(Call& call) {
  call.require(std::isfinite(call.argument("dt").real), "dt must be finite");
  launch_body(call, {divide_up(3 * call.array("mass").shape[0], 256)}, {256});
}
