// What metal-cpp needs of CoreFoundation, whose headers come only with Xcode.
#pragma once

#include <TargetConditionals.h>
#include <dispatch/dispatch.h>
#include <math.h>

typedef double CFTimeInterval;
