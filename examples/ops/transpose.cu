// An ordinary CUDA kernel, which knows nothing of kernelwright. It transposes a dense matrix in
// 32 x 32 tiles, with blocks of 32 x 8 threads.
constexpr int kTile = 32;

extern "C" __global__ void transpose_tiles(const float* in, float* out, int rows, int columns) {
  __shared__ float tile[kTile][kTile + 1];  // the spare column spreads a column over all banks
  const int across = (columns + kTile - 1) / kTile;
  const int top = blockIdx.x / across * kTile, left = blockIdx.x % across * kTile;
  const int x = threadIdx.x;

  for (int y = threadIdx.y; y < kTile; y += blockDim.y)
    if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < kTile; y += blockDim.y)
    if (left + y < columns && top + x < rows) out[(left + y) * rows + top + x] = tile[x][y];
}
