"""attention on PyTorch's tensors: traced, captured in a graph, and within its memory."""

import kernelwright as kw
import pytest
from templates.ops.attention.problems import on_torch_gpu, torch


def test_one_traced_graph_serves_every_length():
    def layer(q, k, mask):
        return kw.attention(q.transpose(1, 2), k, k, mask, causal=True, scale=0.2) + 1

    traced = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    for queries, keys, stance in [(5, 7, "default"), (9, 11, "fail_on_recompile")]:
        arguments = torch.randn(3, queries, 4, 8), torch.randn(3, 2, keys, 8), torch.randn(keys)
        with torch.compiler.set_stance(stance):
            assert torch.equal(traced(*arguments), layer(*arguments))


@on_torch_gpu
@pytest.mark.parametrize(("queries", "causal"), [(1, False), (2001, True)])
def test_a_captured_call_can_be_replayed_on_new_values(queries, causal):
    q, k = (torch.randn(1, 20, n, 128, device="cuda").half() for n in (queries, 2001))
    mask = torch.randn(queries, 2001, device="cuda").half()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = kw.attention(q, k, k, mask, causal)
    for _ in range(2):
        q.normal_()
        graph.replay()
        assert torch.equal(out, kw.attention(q, k, k, mask, causal))


@on_torch_gpu
@pytest.mark.parametrize("mask_shape", [(16385,), (16385, 1)])
def test_the_scores_are_not_stored(mask_shape):
    q = torch.randn(1, 1, 16385, 64, device="cuda").half()
    mask = torch.randn(mask_shape, device="cuda").half().expand(16385, 16385)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    kw.attention(q, q, q, mask)
    assert torch.cuda.max_memory_allocated() - before < mask.numel() // 8
