#include <utility>

#include "_activation.h"
#include "convolution/_direct/plan.h"

void plan(Call& call) {
  const Convolution convolution = convolution_of(call);
  if (!direct::run(call, convolution))
    multiply(call, implicit_product<5>(call, convolution), 0, has_slow_activation(call));
}
