// A caller casts these to the method's own type. On x86-64 that passes arguments as `...` does.
#pragma once

#include <objc/runtime.h>

#include <cstdint>

extern "C" {
std::uintptr_t objc_msgSend(void* receiver, SEL selector, ...);
void objc_msgSend_stret(void* result, void* receiver, SEL selector, ...);
long double objc_msgSend_fpret(void* receiver, SEL selector, ...);
}
