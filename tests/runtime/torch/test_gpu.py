"""PyTorch's CUDA tensors: in and out without a copy, on PyTorch's current stream."""

from concurrent.futures import ThreadPoolExecutor

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import run_python

pytestmark = pytest.mark.gpu

BUSY_CYCLES = 500_000_000  # about a quarter of a second


@pytest.fixture
def torch(cuda_torch):
    return cuda_torch


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_results_are_ordinary_tensors_on_the_inputs_device(torch, dtype):
    a, b = torch.randn(2, 37, 65, device="cuda").to(getattr(torch, dtype))
    result = kw.add(a, b)
    assert type(result) is torch.Tensor
    torch.testing.assert_close(result, a + b, rtol=0, atol=0)
    assert result.resize_(10_000).shape == (10_000,)


def test_views_are_read_and_written_where_they_lie(torch):
    x = torch.randn(40, 50, device="cuda")
    whole = torch.zeros(60, 60, device="cuda")
    out = whole[1:26, 3:43]
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    assert kw.mul(x.T[::2], x[:, 7].expand(25, 40), out=out) is out
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before
    expected = torch.zeros_like(whole)
    expected[1:26, 3:43] = x.T[::2] * x[:, 7]
    assert torch.equal(whole, expected)


def test_results_come_from_pytorchs_allocator(torch):
    x = torch.ones(1 << 20, device="cuda")
    before = torch.cuda.memory_stats()["allocated_bytes.all.allocated"]
    result = kw.exp(x)
    assert torch.cuda.memory_stats()["allocated_bytes.all.allocated"] - before >= result.nbytes


def test_a_map_keeps_channels_last(torch):
    x = torch.randn(2, 8, 5, 7, device="cuda").to(memory_format=torch.channels_last)
    assert kw.relu(x).stride() == x.stride()


@pytest.mark.parametrize("name", ["relu", "sum", "rms_norm"])
def test_ops_queue_behind_a_busy_current_stream_and_do_not_wait(torch, name):
    op, side = getattr(kw, name), torch.cuda.Stream()
    with torch.cuda.stream(side):
        x = torch.full((1 << 20,), 3.0, device="cuda")
        expected = op(x).cpu()  # this also loads the kernels and fills the caches, which may wait
        x.fill_(0)
        torch.cuda._sleep(1)
        side.synchronize()
        torch.cuda._sleep(BUSY_CYCLES)
        x.fill_(3)
        result = op(x)
        was_busy = not side.query()
        assert torch.equal(result.cpu(), expected)
    assert expected.max() > 0
    assert was_busy


def test_two_streams_do_not_share_a_workspace(torch):
    inputs = [torch.full((1 << 22,), value, device="cuda") for value in (1.0, 2.0)]
    streams, totals = [torch.cuda.Stream(), torch.cuda.Stream()], [[], []]
    torch.cuda.synchronize()
    for _ in range(20):
        for x, stream, found in zip(inputs, streams, totals, strict=True):
            with torch.cuda.stream(stream):
                found.append(kw.sum(x))
    torch.cuda.synchronize()
    assert [set(torch.stack(found).tolist()) for found in totals] == [{1 << 22}, {1 << 23}]


def test_ops_can_be_captured_in_a_graph_and_replayed(torch):
    x, weight = torch.zeros(3, 200_000, device="cuda"), torch.rand(200_000, device="cuda")

    def work():  # rows this long are split, so it needs workspaces too
        return kw.sum(kw.mul(kw.softmax(kw.layer_norm(x, weight)), x), 1)

    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = work()
    for _ in range(2):
        x.normal_()
        graph.replay()
        replayed = captured.clone()
        assert torch.equal(replayed, work())


def test_a_kernel_may_be_first_used_during_capture(torch):
    run_python("""
        import torch, kernelwright as kw
        x, graph = torch.zeros(1 << 20, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            total = kw.sum(x)
        x.fill_(2)
        graph.replay()
        assert total.item() == 1 << 21
    """)


def test_an_array_and_a_tensor_share_memory_through_dlpack(torch):
    array = kw.asarray(np.arange(12, dtype=np.float32).reshape(3, 4), device="cuda")
    torch.from_dlpack(array[:, 1::2]).fill_(-1)
    np.testing.assert_array_equal(array.numpy()[0], [0, -1, 2, -1])

    tensor = torch.zeros(3, 4, device="cuda")
    kw.add(array, 1, out=kw.asarray(tensor))
    assert tensor[0].tolist() == [1, 0, 3, 0]


def test_the_first_array_decides_the_results_library(torch):
    tensor, array = torch.ones(5, device="cuda"), kw.asarray(np.ones(5, np.float32), device="cuda")
    assert kw.add(tensor, array).tolist() == [2] * 5
    assert kw.add(array, tensor).numpy().tolist() == [2] * 5


@pytest.mark.parametrize("reader", ["numpy", "op", "dlpack"])
def test_an_array_is_read_only_after_the_stream_that_wrote_it(torch, reader):
    array = kw.asarray(np.zeros(1000, np.float32), device="cuda")
    x = torch.ones(1000, device="cuda")
    kw.relu(array), kw.add(x, x), torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        kw.add(x, x, out=array)
    if reader == "dlpack":
        with torch.cuda.stream(torch.cuda.Stream()):
            seen = torch.from_dlpack(array).cpu().numpy()
    else:
        seen = (kw.relu(array) if reader == "op" else array).numpy()
    assert (seen == 2).all()


def test_a_dropped_array_is_not_reused_while_another_stream_reads_it(torch):
    array = kw.asarray(np.ones(1000, np.float32), device="cuda")
    x, out = torch.ones(2, 1000, device="cuda")
    kw.add(x, x), torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        kw.add(x, array, out=out)
    del array
    others = [kw.asarray(np.full(1000, 9, np.float32), device="cuda") for _ in range(8)]
    torch.cuda.synchronize()
    assert out.tolist() == [2] * 1000
    assert all((other.numpy() == 9).all() for other in others)


def test_nothing_is_moved_between_host_and_device_silently(torch):
    on_gpu = torch.ones(3, device="cuda")
    with pytest.raises(ValueError, match=r"add.*\bb\b"):
        kw.add(on_gpu, torch.ones(3))
    with pytest.raises(ValueError, match=r"relu.*out"):
        kw.relu(on_gpu, out=np.ones(3, np.float32))


def test_pinned_memory_is_the_cpus(torch):
    result = kw.add(torch.ones(3).pin_memory(), torch.ones(3))
    assert (result.device.type, result.tolist()) == ("cpu", [2, 2, 2])


def test_a_thread_with_no_context_can_call(torch):
    x, out = torch.ones(2, 9, device="cuda")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(kw.add, x, x, out=out).result()
    assert out.tolist() == [2] * 9


def test_compiled_code_runs_ops_on_the_gpu(torch):
    compiled = torch.compile(lambda x: kw.softmax(x * 2) + 1, fullgraph=True, backend="aot_eager")
    x = torch.randn(5, 33, device="cuda")
    torch.testing.assert_close(compiled(x), torch.softmax(x * 2, -1) + 1)


@pytest.mark.large
def test_cached_memory_is_given_back_when_more_is_needed(torch):
    total = torch.cuda.mem_get_info()[1]
    for share in (0.45, 0.6):  # together more than there is
        length = int(total * share) // 4
        assert kw.empty((length,), "f32", device="cuda").shape == (length,)
    kw.runtime.empty_cache("cuda")
    assert torch.cuda.mem_get_info()[0] > total * 0.45
