#include "normalization/_channels/plan.h"

void plan(Call& call) {
  NormPlan norm(call, /*group=*/1, /*over_batch=*/true);
  norm.measure();
  norm.apply();
}
