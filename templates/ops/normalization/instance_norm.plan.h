#include "normalization/_channels/plan.h"

void plan(Call& call) {
  NormPlan norm(call, /*group=*/1, /*over_batch=*/false);
  norm.measure();
  norm.apply();
}
