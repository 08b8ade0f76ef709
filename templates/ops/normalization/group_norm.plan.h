#include "normalization/_channels/plan.h"

void plan(Call& call) {
  const i64 group = call.array("x").shape[1] / call.argument("groups").integer;
  NormPlan(call, group, /*over_batch=*/false).normalise();
}
