#include <cmath>

void plan(Call& call) {
  const auto is_size = [&](const char* name) {
    return call.argument(name).real >= 0 && std::isfinite(call.argument(name).real);
  };
  call.require(is_size("dt") && is_size("temperature") && is_size("friction"),
               "dt, temperature and friction must be finite, and not negative");
  call.require(call.argument("elapsed").given || !call.is_captured(),
               "in a graph, every replay would draw the same noise; give elapsed, a counter on "
               "the device, and add 1 to it in the graph");
  launch_body(call, {divide_up(call.array("mass").shape[0], 128)}, {128});
}
