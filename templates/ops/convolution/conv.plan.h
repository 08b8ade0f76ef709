#include "_activation.h"

void plan(Call& call) { launch_product(call, activation_options(call)); }
