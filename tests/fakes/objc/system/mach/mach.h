// What metal-cpp needs of Mach.
#pragma once

typedef int kern_return_t;
typedef unsigned task_id_token_t;
