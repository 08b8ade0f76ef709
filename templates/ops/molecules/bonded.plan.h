#include <algorithm>

#include "molecules/_bonded/layout.h"

// Up to here, reading every term in every block takes less time than two more launches.
constexpr i64 kFewTerms = 8192;

void plan(Call& call) {
  const i64 atoms = call.array("positions").shape[0];
  i64 terms = 0;
  for (const char* name : {"bonds", "angles", "torsions", "pairs"})
    terms += call.argument(name).given ? call.array(name).shape[0] : 0;
  call.require(atoms <= 1 << 28 && terms <= 1 << 29, "takes at most 2^28 atoms and 2^29 terms");
  if (const Argument& box = call.argument("box"); box.given)
    for (const double side : box.triple)
      call.require(side > 1e-30 && side < 1e30, "box must be positive and finite");

  const bool is_f64 = call.dtype == DType::f64;
  const i64 rows = is_f64 ? F64_ROWS : F32_ROWS * (terms > MOST_TERMS_IN_F32_ROWS ? 2 : 1);
  const Buffer workspace = call.workspace(rows * (FIRST_FORCE + 3 * atoms) * sizeof(i64));
  const i64 items = std::max(terms, 3 * atoms);
  const auto launch = [&](int pass, i64 blocks) {
    launch_body(call, {std::max<i64>(blocks, 1)}, {BONDED_THREADS}, pass, workspace);
  };
  if (!call.on_cpu() && !is_f64 && !call.argument("with_energy").integer && items <= kFewTerms)
    return launch(WHOLE_PASS, divide_up(atoms, atoms / MOST_WHOLE_BLOCKS + 1));
  launch(CLEAR_PASS, divide_up(FIRST_FORCE + 3 * atoms, BONDED_THREADS));
  if (is_f64) launch(SIZES_PASS, divide_up(items, BONDED_THREADS));
  launch(TERMS_PASS, divide_up(items, BONDED_THREADS));
  launch(RESULTS_PASS, divide_up(3 * atoms, BONDED_THREADS));
}
