// What metal-cpp and the backend need of libdispatch.
#pragma once

#include <cstddef>

typedef struct dispatch_data_s* dispatch_data_t;
typedef struct dispatch_queue_s* dispatch_queue_t;
#define DISPATCH_DATA_DESTRUCTOR_DEFAULT nullptr

extern "C" {
dispatch_data_t dispatch_data_create(const void* bytes, std::size_t size, dispatch_queue_t queue,
                                     void* destructor);
void dispatch_release(dispatch_data_t data);
}
