"""attention at the sizes of real models, and on arrays that reach past 2^32 elements."""

import kernelwright as kw
import numpy as np
import pytest
from harness.installed import for_instances, place
from harness.sparse_memory import reserve
from kernelwright_build.check.buffers import to_numpy
from templates.ops.attention.problems import (
    Problem,
    assert_near_pytorch,
    in_pytorch,
    on_torch_gpu,
    torch,
)

pytestmark = pytest.mark.large

F16, BF16 = torch.float16, torch.bfloat16


def normal(shape, dtype, seed=0):
    source = torch.Generator("cuda").manual_seed(seed)
    return torch.randn(shape, dtype=dtype, device="cuda", generator=source)


def assert_rows_agree(got, wanted):
    """Each row is as near as two roundings to its dtype leave it: the weights', and its own."""
    errors = (got - wanted).norm(dim=-1) / wanted.norm(dim=-1)
    assert errors.max() < torch.finfo(got.dtype).eps * (1 if got.element_size() == 2 else 64)


@on_torch_gpu
@pytest.mark.parametrize(
    ("problem", "dtype"),
    [
        (Problem(1, 24, 24, 4608, 4608, 128), F16),
        (Problem(1, 24, 24, 4429, 4429, 128), BF16),
        (Problem(1, 9, 3, 4220, 4400, 128, causal=True), F16),
        (Problem(1, 16, 16, 2000, 2000, 80), F16),
        (Problem(1, 1, 1, 16384, 16384, 512), F16),
        (Problem(2, 32, 8, 2048, 2048, 128, causal=True), BF16),
        (Problem(3, 20, 20, 3000, 3000, 64, causal=True, mask=(3, 1, 1, 3000)), F16),
        (Problem(2, 10, 10, 4096, 4096, 64), BF16),
        (Problem(16, 10, 10, 1024, 77, 64, mask=(16, 1, 1, 77)), F16),
        (Problem(64, 12, 12, 100, 100, 128), F16),
        (Problem(1, 20, 20, 2048, 2048, 128, mask=(20, 2048, 2048)), F16),
        (Problem(1, 20, 4, 2001, 2001, 128, mask=(2001, 2001)), BF16),
        (Problem(1, 20, 20, 2048, 2048, 192, 128, causal=True), BF16),
        (Problem(1, 20, 10, 2048, 2048, 256, mask=(2048, 2048)), F16),
        (Problem(5, 32, 8, 1, 30_000, 128), BF16),
        (Problem(1, 8, 8, 2048, 2048, 100, causal=True), F16),
        (Problem(1, 8, 8, 2048, 2048, 128), torch.float32),
        (Problem(1, 8, 8, 1024, 1024, 128, causal=True), torch.float64),
    ],
    ids=str,
)
def test_a_models_problem_agrees_with_pytorch(problem, dtype):
    shapes = enumerate(problem.shapes.values())
    q, k, v, *mask = (normal(shape, dtype, seed) for seed, shape in shapes)
    out = q.new_full((*q.shape[:3], v.shape[3]), torch.nan)
    kw.attention(q, k, v, *mask, causal=problem.causal, out=out)
    assert_rows_agree(out, in_pytorch(q, k, v, *mask, causal=problem.causal))
    assert torch.equal(kw.attention(q, k, v, *mask, causal=problem.causal), out)


@on_torch_gpu
@pytest.mark.parametrize("width", [64, 63], ids=["aligned", "odd"])
def test_queries_and_results_may_be_more_than_2_to_the_32(width):
    q = normal((2**32 // (2**14 * width) + 2, 4, 2**12, width), F16)
    k, v = (normal((len(q), 2, 40, width), F16, seed) for seed in (1, 2))
    out = kw.attention(q, k, v)
    for part in (slice(2), slice(-2, None)):
        assert_rows_agree(out[part], in_pytorch(q[part], k[part], v[part]))


@on_torch_gpu
def test_a_mask_may_be_more_than_2_to_the_32():
    tokens = 2**16 + 128
    q, k, v = (normal((1, 1, tokens, 64), F16, seed) for seed in range(3))
    mask = normal((tokens, tokens), F16, 3)
    out = kw.attention(q, k, v, mask)
    assert_rows_agree(out[:, :, -200:], in_pytorch(q[:, :, -200:], k, v, mask[-200:]))


@for_instances(["attention"], ["f16"])
@pytest.mark.parametrize("far", range(4), ids=["batch", "head", "token", "column"])
def test_any_axis_may_span_more_than_2_to_the_32(op, dtype, device, far):
    shape = [3 if axis == far else 8 for axis in range(4)]
    memory = reserve((3, 2**31 + 4096), device)
    order = (*range(1, far + 1), 0, *range(far + 1, 4))
    views = [
        memory[:, 512 * i : 512 * (i + 1)].reshape((3, 8, 8, 8)).transpose(order) for i in range(4)
    ]
    source = np.random.default_rng(0)
    arguments = {name: source.normal(size=shape).astype(np.float16) for name in "qkv"}
    for values, view in zip(arguments.values(), views, strict=False):
        kw.copy(place(values, device), out=view)
    got = kw.attention(*views[:3], out=views[3])
    assert_near_pytorch(to_numpy(kw.copy(got)), dtype, arguments)
