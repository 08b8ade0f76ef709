// What the plan of an op on kernels.j2 can use.
#pragma once

#include "lib/vector/plan.h"
