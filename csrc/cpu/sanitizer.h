// Defines KW_ASAN under AddressSanitizer, and declares what we tell it.
#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define KW_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define KW_ASAN
#endif
#endif

#ifdef KW_ASAN
extern "C" {
void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
void __asan_poison_memory_region(const volatile void* start, std::size_t size);
void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
}
#endif
