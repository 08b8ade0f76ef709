#include <cmath>

void plan(Call& call) {
  const auto is_size = [&](const char* name) {
    return call.argument(name).real >= 0 && std::isfinite(call.argument(name).real);
  };
  call.require(is_size("dt") && is_size("temperature") && is_size("friction"),
               "dt, temperature and friction must be finite, and not negative");
  launch_body(call, {divide_up(call.array("mass").shape[0], 128)}, {128});
}
