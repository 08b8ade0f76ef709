extern "C" __global__ void double_it(const float* x, float* y) {
  y[blockIdx.x] = 2 * x[blockIdx.x];
}
