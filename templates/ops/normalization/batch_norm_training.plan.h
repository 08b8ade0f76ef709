#include "normalization/_channels/plan.h"

void plan(Call& call) { NormPlan(call, /*group=*/1, /*over_batch=*/true).normalise(); }
