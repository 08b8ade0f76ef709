// What metal-cpp needs of the Objective-C runtime.
#pragma once

struct objc_object {};
typedef const struct objc_selector* SEL;

extern "C" {
void* objc_lookUpClass(const char* name);
void* objc_getProtocol(const char* name);
SEL sel_registerName(const char* name);
}
