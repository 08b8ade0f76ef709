void plan(Call& call) {
  const Convolution convolution = convolution_of(call);
  multiply(call, implicit_product<5>(call, convolution));
}
