"""CuPy's arrays: in and out without a copy, on CuPy's current stream."""

import kernelwright as kw
import ml_dtypes
import numpy as np
import pytest

pytestmark = pytest.mark.gpu

SLOW_FILL = """
extern "C" __global__ void slow_fill(float* x, long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
  x[threadIdx.x] = 3;
}
"""


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_results_are_cupy_arrays(cupy, dtype):
    host = np.arange(-30, 30).reshape(6, 10).astype(dtype)
    result = kw.add(cupy.asarray(host), cupy.asarray(host[0]))
    assert type(result) is cupy.ndarray
    assert result.dtype == dtype
    np.testing.assert_array_equal(result.get().astype(float), (host + host[0]).astype(float))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_negative_strides_are_read_and_written_where_they_lie(cupy, dtype):
    host = np.arange(120).reshape(10, 12).astype(dtype)
    whole = cupy.asarray(np.zeros((5, 24), dtype))
    out = whole[:, ::-2]
    assert kw.copy(cupy.asarray(host)[::-2, ::-1], out=out) is out
    expected = np.zeros((5, 24))
    expected[:, ::-2] = host[::-2, ::-1].astype(float)
    np.testing.assert_array_equal(whole.get().astype(float), expected)


def test_broadcast_empty_and_0d_arrays_are_taken(cupy):
    x = cupy.broadcast_to(cupy.asarray(np.float32([1, 2, 3])), (1000, 3))
    total = kw.sum(x)
    assert (type(total), total.shape, total.item()) == (cupy.ndarray, (), 6000)
    assert kw.mul(total, 2).item() == 12000
    assert kw.relu(cupy.empty((0, 3), np.float32)).shape == (0, 3)


def test_results_come_from_cupys_pool_in_the_inputs_order(cupy):
    x, pool = cupy.asarray(np.ones((64, 32, 16), np.float32)), cupy.cuda.MemoryPool()
    turned = x.transpose(2, 0, 1)
    with cupy.cuda.using_allocator(pool.malloc):
        result = kw.relu(turned)
    assert pool.used_bytes() == x.nbytes
    assert result.strides == turned.strides


@pytest.mark.parametrize("second", ["cupy", "array"])
def test_ops_queue_behind_a_busy_current_stream(cupy, second):
    slow_fill, ones = cupy.RawKernel(SLOW_FILL, "slow_fill"), np.ones(256, np.float32)
    b = cupy.asarray(ones) if second == "cupy" else kw.asarray(ones, device="cuda")
    x = cupy.zeros(256, np.float32)
    kw.add(x, b), cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as side:
        slow_fill((1,), (256,), (x, np.int64(500_000_000)))
        result = kw.add(x, b)
        side.synchronize()
    assert result.get().tolist() == [4] * 256


def test_ops_can_be_captured_in_a_graph_and_replayed(cupy):
    x, out = cupy.zeros(1 << 20, np.float32), cupy.zeros((), np.float32)
    kw.sum(x, out=out), cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as side:
        side.begin_capture()
        kw.sum(x, out=out)
        graph = side.end_capture()
        for value in (1, 2):
            x.fill(value)
            graph.launch(side)
            side.synchronize()
            assert out.item() == value << 20


def test_an_array_and_a_cupy_array_share_memory_through_dlpack(cupy):
    array = kw.asarray(np.zeros(4, np.float32), device="cuda")
    cupy.from_dlpack(array)[1] = 5
    assert array.numpy().tolist() == [0, 5, 0, 0]

    theirs = cupy.zeros(4, np.float32)
    kw.add(array, 1, out=kw.asarray(theirs))
    assert theirs.get().tolist() == [1, 6, 1, 1]


def test_cupy_and_pytorch_mix_and_the_first_decides(cupy, cuda_torch):
    array, tensor = cupy.asarray(np.ones(5, np.float32)), cuda_torch.ones(5, device="cuda")
    first, second = kw.add(array, tensor), kw.add(tensor, array)
    assert (type(first), type(second)) == (cupy.ndarray, cuda_torch.Tensor)
    assert first.tolist() == second.tolist() == [2] * 5
