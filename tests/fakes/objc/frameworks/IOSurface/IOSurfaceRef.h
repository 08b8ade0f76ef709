// What metal-cpp needs of IOSurface, whose headers come only with Xcode.
#pragma once

typedef struct __IOSurface* IOSurfaceRef;
