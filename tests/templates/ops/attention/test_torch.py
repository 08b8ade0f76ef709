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


@on_torch_gpu
def test_one_graph_serves_a_growing_cache_and_any_offsets():
    q, k, tokens, experts = (
        torch.randn(shape, dtype=torch.bfloat16, device="cuda")
        for shape in [(2, 8, 2, 128), (2, 2, 2048, 128), (600, 2, 128), (2, 64, 256)]
    )
    pages = k.transpose(1, 2).reshape(-1, 16, 2, 128)
    table = torch.arange(256, device="cuda").view(2, -1)
    lengths, offsets = (torch.zeros(n, dtype=torch.int32, device="cuda") for n in (2, 3))

    def step():
        return [
            kw.attention(q, k, k, causal=True, lengths=lengths),
            kw.paged_attention(q, pages, pages, table, lengths, causal=True),
            kw.ragged_attention(tokens, tokens, tokens, offsets, causal=True),
            kw.grouped_linear(tokens.flatten(1), experts, offsets),
        ]

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    for length in 2, 17, 500, 2048:
        lengths.copy_(torch.tensor([length, length // 2 + 1]))
        offsets.copy_(torch.tensor([0, length // 4, 600]))
        graph.replay()
        assert all(map(torch.equal, captured, step()))
        assert all(result.any() for result in captured)
        torch.testing.assert_close(*captured[:2], rtol=0, atol=2**-6)
