"""Layers of random sizes and layouts are exact on small integers, whichever kernel a GPU takes.

The sizes reach from one tile to several waves, which the checker's are too small for.
"""

import random

import kernelwright as kw
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu

DTYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
CALLS = 120


@pytest.fixture(autouse=True)
def _needs_a_gpu():
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")


def size(draw, most):
    """Often a multiple of 8, as TMA and vectors need."""
    unit = draw.choice([1, 2, 8, 8, 8, 64])
    return max(round(most ** draw.uniform(0.2, 1) / unit), 1) * unit


def integers(dtype, *shape, order=None):
    order = order or range(len(shape))
    stored = torch.randint(-2, 3, [shape[axis] for axis in order], device="cuda").to(dtype)
    return stored.permute(*map(list(order).index, range(len(shape))))


def assert_exact(draw, op, reference, x, weight, order, **options):
    expected = reference(x.double(), weight.double(), **options)
    filters, axis = weight.shape[0], -1 if op is kw.linear else 1
    if draw.random() < 0.6:
        options["bias"] = integers(x.dtype, filters)
        expected += options["bias"].view(-1, *[1] * (x.ndim - 2) * (axis == 1))
    if draw.random() < 0.3:
        options["residual"] = integers(x.dtype, *expected.shape, order=order)
        expected += options["residual"]
    if draw.random() < 0.3:
        options["activation"], expected = "relu", expected.relu()
    out = integers(x.dtype, *expected.shape, order=order).fill_(torch.nan)
    op(x, weight, **options, out=out)
    described = [(a.shape, a.stride()) for a in (x, weight, out)], sorted(options)
    assert torch.equal(out, expected.to(x.dtype)), described


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_linear_layers(dtype):
    draw = random.Random(str(dtype))
    for _ in range(3 * CALLS):
        m, n, k = size(draw, 60_000), size(draw, 3000), size(draw, 6000)
        m = min(m, 2**25 // max(n, k))
        x = integers(dtype, 2, m, k, order=draw.choice([(0, 1, 2), (0, 1, 2), (0, 2, 1)]))
        weight = integers(dtype, n, k, order=draw.choice([(0, 1), (0, 1), (1, 0)]))
        order = draw.choice([(0, 1, 2), (0, 1, 2), (0, 2, 1)])
        assert_exact(
            draw, kw.linear, torch.nn.functional.linear, x[: draw.randint(1, 2)], weight, order
        )


@pytest.mark.parametrize("is_depthwise", [False, True])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_convolutions(dtype, is_depthwise):
    draw = random.Random(str(dtype))
    for _ in range(CALLS):
        rank = draw.choice([1, 2, 2, 2, 2, 3])
        taps = draw.choice([3, 3, 5, 7, 2] if is_depthwise else [1, 1, 1, 2, 3, 3])
        dilation, stride = draw.choice([1, 1, 1, 2]), draw.choice([1, 1, 2])
        space = [draw.randint(1, [400, 40, 8][rank - 1]) + (taps - 1) * dilation] * rank
        groups = size(draw, 300) if is_depthwise else draw.choice([1, 1, 1, 1, 3])
        channels, filters = (1, 1) if is_depthwise else (size(draw, 400), size(draw, 400))
        batch = min(size(draw, 64), 2**23 // (groups * max(channels, filters) * space[0] ** rank))
        order = draw.choice([range(rank + 2), (0, *range(2, rank + 2), 1)])
        x = integers(dtype, max(batch, 1), groups * channels, *space, order=order)
        weight = integers(dtype, groups * filters, channels, *[taps] * rank, order=order)
        padding = draw.choice([0, taps // 2, taps // 2])
        options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
        with torch.backends.cudnn.flags(enabled=False):  # whose transforms are not exact
            reference = getattr(torch.nn.functional, f"conv{rank}d")
            assert_exact(draw, kw.conv, reference, x, weight, order, **options)
