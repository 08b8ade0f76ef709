// What the plan of an op on kernels.j2 can use.
#pragma once

#include "lib/index/plan.h"
