#include <utility>

#include "convolution/_direct/plan.h"

void plan(Call& call) {
  const Convolution convolution = convolution_of(call);
  if (!direct::run(call, convolution)) multiply(call, implicit_product<5>(call, convolution));
}
