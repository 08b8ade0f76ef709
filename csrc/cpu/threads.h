// The CPU backend's threads.
#pragma once

#include "core/backend.h"

namespace kw::cpu {

// KERNELWRIGHT_NUM_THREADS, or else the processors that this process may run on.
int thread_count();

// Calls task(context, i) once for each i below `count`, on the pool's threads and the caller's.
void run_tasks(i64 count, void (*task)(void* context, i64 index), void* context);

}  // namespace kw::cpu
