// Memcheck and racecheck for kernels compiled with -fsanitize=thread,bounds: hooks.cpp stands in
// for those sanitizers' own libraries. It stops a thread that accesses memory out of bounds, and
// looks for races.
//
// A report gives a place in the kernel as `@[OFFSET ...]`, the calls that led to it, innermost
// first, in hexadecimal from the start of the op's library. simulator/places.py makes that a line.
#pragma once

#include <cstddef>
#include <string>

#include "sim/memory.h"
#include "sim/simulator.h"

namespace kw::sim {

void start_watching(const KwSimFunction& function, const KwSimLaunch& launch,
                    const Region& launch_shared);
void watch_block(unsigned long number);
void watch_thread(void* frame);  // the frame that is about to call the kernel
void stop_watching();

// Call this before the access. It does nothing outside a launch.
void watch_access(const volatile void* address, std::size_t size, bool is_write);

// Stops the block, and says where.
[[noreturn]] void stop_at_site(const std::string& why);

// The report of the launch's first race, or nothing. Call this between blocks.
std::string race_report();

}  // namespace kw::sim
