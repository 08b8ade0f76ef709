// Clears the accumulators, adds every term to them, and turns them into the results.
#include <algorithm>

#include "molecules/_bonded/layout.h"

void plan(Call& call) {
  const i64 atoms = call.array("positions").shape[0];
  i64 terms = 0;
  for (const char* name : {"bonds", "angles", "torsions", "pairs"})
    terms += call.argument(name).given ? call.array(name).shape[0] : 0;
  if (const Argument& box = call.argument("box"); box.given)
    for (const double side : box.triple)
      call.require(side > 1e-30 && side < 1e30, "box must be positive and finite");

  const i64 accumulators = FIRST_FORCE + 3 * atoms;
  const Buffer workspace = call.workspace(accumulators * sizeof(FixedSum));
  const auto launch = [&](int pass, i64 items) {
    launch_body(call, {divide_up(items, BONDED_THREADS)}, {BONDED_THREADS}, pass, workspace);
  };
  launch(0, accumulators);
  launch(1, std::max(terms, atoms));
  launch(2, TERM_KINDS + 3 * atoms);
}
