// The build says which system the fake stands for, through the macros that Apple's clang defines.
#pragma once

#if defined(__MAC_OS_X_VERSION_MIN_REQUIRED)
#define TARGET_OS_OSX 1
#else
#define TARGET_OS_OSX 0
#endif
