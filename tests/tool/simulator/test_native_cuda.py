"""CUDA as people write it runs unchanged, and its mistakes are reported."""

import numpy as np
import pytest
from harness.launching import Stopped, launch, native_cuda
from kernelwright_build import simulator
from kernelwright_build.errors import AuthorError

pytestmark = pytest.mark.xdist_group("sim")

SOURCE = """\
#include <cuda_runtime.h>
#include <cuda_fp16.h>
#include <cuda_bf16.h>
extern "C" __global__ void two_barriers() {
  if (threadIdx.x < 40) __syncthreads();
  else __syncthreads();
}
extern "C" __global__ void half_a_warp(float* x) {
  if (threadIdx.x < 16) x[0] = __shfl_xor_sync(~0u, 1.0f, 1);
  __syncthreads();
}
namespace outer { namespace inner {
constexpr int THREADS = 128;
template <int N> __global__ void never_launched(float* x) { x[0] = N; }
extern "C" __global__ void __launch_bounds__(THREADS, 2)
total(const float* __restrict__ x, float* sum, int n) {
  __shared__ float partial[THREADS / 32], unused;
  float v = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) v += x[i];
  for (int d = warpSize / 2; d; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  if (threadIdx.x >= 4) return;
  v = partial[threadIdx.x];
  for (int d = 2; d; d /= 2) v += __shfl_xor_sync(0xf, v, d);
  if (threadIdx.x == 0) atomicAdd(sum, v);
}
} }
extern "C" {
__global__ void transpose(const float* x, float* y) {
  extern __shared__ __align__(16) float tile[][8];
  x += blockIdx.z * 64, y += blockIdx.z * 64;
  tile[threadIdx.y][threadIdx.x] = x[threadIdx.y * 8 + threadIdx.x];
  __syncthreads();
  y[threadIdx.y * 8 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
__global__ void lanes(int* out) {
  const int t = threadIdx.x;
  if (t >= 48) return;
  out[t] = __syncthreads_count(t % 3 == 0);
  if (t >= 32) return;
  out[64 + t] = __shfl_up_sync(~0u, t, 2, 8);
  out[128 + t] = __shfl_sync(~0u, t, 19, 16);
  out[192 + t] = __ballot_sync(t < 16 ? 0xffffu : 0xffff0000u, t % 16 == 1);
}
__global__ void shift(float* x) {
  alignas(16) __shared__ float held[64];
  held[threadIdx.x] = x[threadIdx.x];
  x[threadIdx.x] = held[max(int(threadIdx.x) - 1, 0)];
}
__global__ void narrow(const float* x, __half* y, float* back) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  back[i] = __half2float(y[i] = __float2half(x[i]));
}
}
"""


@pytest.fixture(scope="module")
def library():
    return native_cuda(SOURCE)


@pytest.fixture(params=simulator.ORDERS)
def order(request, monkeypatch):
    monkeypatch.setenv("KERNELWRIGHT_SIM_ORDER", request.param)
    return request.param


def test_a_reduction_with_shuffles_shared_memory_and_atomics_is_right(library, order):
    x, total = np.arange(1000, dtype=np.float32), np.zeros(1, np.float32)
    launch(library, "total", [3], [128], x, total, np.int32(1000))
    assert total[0] == x.sum()


def test_blocks_and_grids_have_three_axes_and_shared_memory_of_any_size(library, order):
    x = np.arange(192, dtype=np.float32).reshape(3, 8, 8)
    y = np.zeros_like(x)
    launch(library, "transpose", [1, 1, 3], [8, 8], x, y, shared_bytes=256)
    assert np.array_equal(y, x.transpose(0, 2, 1))


def test_widths_masks_and_returned_threads_mean_what_they_do_in_cuda(library, order):
    out, lane = np.zeros((4, 64), np.int32), np.arange(32)
    launch(library, "lanes", [1], [64], out)
    assert np.array_equal(out[0], [16] * 48 + [0] * 16)
    assert np.array_equal(out[1, :32], np.where(lane % 8 < 2, lane, lane - 2))
    assert np.array_equal(out[2, :32], lane // 16 * 16 + 3)
    assert np.array_equal(out[3, :32], np.where(lane < 16, 2, 2 << 16))


def test_halves_round_as_numpy_does(library):
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    finite = np.sort(every[np.isfinite(every)]).astype(np.float32)
    ties = (finite[:-1] + finite[1:]) / 2
    x = np.concatenate([finite, ties, np.nextafter(ties, 0), [65519, 65520, -np.inf, np.nan]])
    x = x.astype(np.float32)
    y, back = np.zeros(x.size, np.float16), np.zeros_like(x)
    launch(library, "narrow", [x.size], [1], x, y, back)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(y, x.astype(np.float16))
    np.testing.assert_array_equal(back, y)


def test_a_missing_barrier_shows_in_one_order_even_after_a_good_run(library, monkeypatch):
    results = {}
    for order in simulator.ORDERS:
        monkeypatch.setenv("KERNELWRIGHT_SIM_ORDER", order)
        results[order] = np.arange(64, dtype=np.float32)
        launch(library, "shift", [1], [64], results[order])
    assert np.array_equal(results["forward"], [0, *range(63)])
    assert np.isnan(results["reverse"][1:]).all()


def test_threads_at_different_barriers_are_reported_with_both_lines(library, order):
    with pytest.raises(Stopped, match=r"divergent barrier: .*native.cu:5, but thread 40 .*cu:6"):
        launch(library, "two_barriers", [1], [64])


def test_a_shuffle_that_part_of_its_mask_never_reaches_is_reported(library, order):
    with pytest.raises(Stopped, match=r"divergent warp: .*native.cu:9, but thread 16 .*cu:10"):
        launch(library, "half_a_warp", [1], [32], np.zeros(1, np.float32))


@pytest.mark.parametrize(
    ("symbol", "grid", "block", "shared_bytes", "report"),
    [
        ("total", [1], [256], 0, "a block of 256 threads, where it allows 128"),
        ("total", [0], [128], 0, "an empty launch"),
        ("total", [1], [128], 163 << 10, "bytes of shared memory, where the device has"),
        ("absent", [1], [1], 0, "there is no kernel named absent"),
    ],
)
def test_a_launch_that_a_gpu_refuses_is_refused(library, symbol, grid, block, shared_bytes, report):
    x = np.zeros(1, np.float32)
    with pytest.raises(Stopped, match=report):
        launch(library, symbol, grid, block, x, x, np.int32(1), shared_bytes=shared_bytes)


def test_text_that_does_not_compile_is_an_error_at_its_own_line():
    with pytest.raises(AuthorError, match=r"native\.cu:2"):
        native_cuda('extern "C" __global__ void broken() {\n  undeclared();\n}\n')
