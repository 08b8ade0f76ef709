"""Random calls of the library's ops on the CPU, each with PyTorch's way to the same result."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch.nn import functional

FLOATS = (torch.float32, torch.float32, torch.float16, torch.bfloat16, torch.float64)
NUMBERS = (*FLOATS, torch.int32, torch.int64)
EVERY = (*NUMBERS, torch.uint8)


class Call(NamedTuple):
    theirs: Callable[..., Any]  # takes the same arguments as the op
    arguments: tuple[Any, ...]
    options: dict[str, Any]


def call(theirs: Callable[..., Any], *arguments: Any, **options: Any) -> Call:
    return Call(theirs, arguments, options)


class Draw(random.Random):
    """Sizes are log-uniform, and half of the arrays are not contiguous."""

    def size(self, least: float, most: float) -> int:
        size = round(math.exp(self.uniform(math.log(least), math.log(most))))
        return max(int(least), 1 << size.bit_length() - 1) if self.random() < 0.4 else size

    def shape(self, least_rank: int = 1, most_rank: int = 4, most: int = 2**22) -> list[int]:
        total = self.size(2**14, most)
        cuts = sorted(self.random() for _ in range(self.randint(least_rank, most_rank) - 1))
        sizes = (total ** (b - a) for a, b in zip([0, *cuts], [*cuts, 1], strict=True))
        return [self.size(size, size) for size in sizes]

    def array(self, shape: Sequence[int], dtype: Any, positive: bool = False) -> Any:
        layout = self.choices(["plain", "permuted", "sliced", "stepped"], [5, 3, 1, 1])[0]
        order, stored = list(range(len(shape))), list(shape)
        if layout == "permuted":
            self.shuffle(order)
        axis = self.randrange(len(shape))
        stored[axis] = {"sliced": shape[axis] + 3, "stepped": 2 * shape[axis]}.get(
            layout, shape[axis]
        )
        x = values([stored[i] for i in order], dtype, positive)
        x = x.permute([order.index(i) for i in range(len(shape))])
        step = 2 if layout == "stepped" else 1
        return x[(slice(None),) * axis + (slice(0, step * shape[axis], step),)]

    def any_array(self, dtypes: Sequence[Any] = FLOATS, least_rank: int = 1) -> Any:
        return self.array(self.shape(least_rank), self.choice(dtypes))

    def like(self, x: Any, dtype: Any = None, positive: bool = False) -> Any:
        """An array that broadcasts to x: mostly whole, and mostly in x's order."""
        if self.random() < 0.5:
            return torch.empty_like(x, dtype=dtype).copy_(
                values(x.shape, dtype or x.dtype, positive)
            )
        shape = [self.choice([size, size, 1]) for size in x.shape]
        return self.array(shape, dtype or x.dtype, positive)

    def image(self, shape: Sequence[int], dtype: Any) -> Any:
        x = values(shape, dtype)
        return self.choice([x, x.movedim(1, -1).contiguous().movedim(-1, 1)])

    def any_image(self, ranks: Sequence[int] = (1, 2, 2, 2, 3), least: int = 2) -> Any:
        rank, total = self.choice(ranks), self.size(2**14, 2**22)
        side = self.size(least, max(least, total ** (1 / rank) / 2))
        space = [self.choice([side, side + self.randrange(side)]) for _ in range(rank)]
        planes = max(1, total // math.prod(space))
        channels = self.size(1, min(planes, 2048))
        return self.image([max(1, planes // channels), channels, *space], self.choice(FLOATS))


def values(shape: Sequence[int], dtype: Any, positive: bool = False) -> Any:
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if not dtype.is_floating_point:
        return torch.randint(100, shape, dtype=dtype)
    return (torch.rand(shape) + 0.1 if positive else torch.randn(shape)).to(dtype)


def unary(theirs: Callable[..., Any], draw: Draw, positive: bool = False) -> Call:
    return call(theirs, draw.array(draw.shape(), draw.choice(FLOATS), positive))


def binary(theirs: Callable[..., Any], draw: Draw, dtypes: Sequence[Any] = NUMBERS) -> Call:
    x = draw.any_array(dtypes)
    return call(theirs, x, draw.like(x, positive=True))


def along(theirs: Callable[..., Any], draw: Draw) -> Call:
    x = draw.any_array()
    return call(theirs, x, draw.choice([-1, draw.randrange(x.ndim)]))


def reduction(theirs: Callable[..., Any], draw: Draw) -> Call:
    x = draw.any_array()
    return call(theirs, x, tuple(sorted(draw.sample(range(x.ndim), draw.randint(1, x.ndim)))))


def cast(draw: Draw) -> Call:
    x = draw.array(draw.shape(), draw.choice(EVERY), positive=True)
    return call(torch.Tensor.to, x, draw.choice([d for d in EVERY if d != x.dtype]))


def copy(draw: Draw) -> Call:
    x = draw.any_array(EVERY)
    return call(lambda x, out: out.copy_(x), x, out=draw.array(x.shape, x.dtype))


def where(draw: Draw) -> Call:
    x = draw.any_array(EVERY)
    return call(torch.where, draw.like(x, torch.bool), x, draw.like(x))


def activation_backward(draw: Draw) -> Call:
    x, name = draw.any_array(), draw.choice(["silu", "gelu"])
    slope = getattr(torch.ops.aten, f"{name}_backward")
    return call(lambda grad, x, _: slope(grad, x), draw.like(x).expand_as(x), x, name)


def softmax_backward(draw: Draw) -> Call:
    y = draw.any_array()
    theirs = partial(torch._softmax_backward_data, input_dtype=y.dtype)
    return call(theirs, draw.like(y).expand_as(y), y, draw.randrange(y.ndim))


def row_norm(theirs: Callable[..., Any], parameters: int, draw: Draw) -> Call:
    x = draw.any_array()
    affine = (values(x.shape[-1:], x.dtype) for _ in range(parameters))
    return call(lambda x, *rest, eps: theirs(x, x.shape[-1:], *rest, eps), x, *affine, eps=1e-3)


def norm_backward(draw: Draw) -> Call:
    def theirs(grad: Any, x: Any, weight: Any, eps: float) -> Any:
        y, *statistics = torch.native_layer_norm(x, x.shape[-1:], None, None, eps)
        wanted = [True, False, False]
        backward = torch.ops.aten.native_layer_norm_backward
        return backward(grad, x, x.shape[-1:], *statistics, weight, None, wanted)[0], grad * y

    x = draw.any_array()
    return call(theirs, draw.like(x).expand_as(x), x, values(x.shape[-1:], x.dtype), 0.1)


def channel_norm(theirs: Callable[..., Any], parameters: int, draw: Draw) -> Call:
    x = draw.any_image()
    return call(theirs, x, *(values(x.shape[1:2], x.dtype, True) for _ in range(parameters)))


def group_norm(draw: Draw) -> Call:
    _, (x, *affine), _ = channel_norm(functional.group_norm, 2, draw)
    groups = draw.choice([g for g in range(1, x.shape[1] + 1) if x.shape[1] % g == 0])
    return call(functional.group_norm, x, groups, *affine)


def cross_entropy(draw: Draw) -> Call:
    logits = draw.array(draw.shape(2, 2), draw.choice(FLOATS))
    labels = torch.randint(logits.shape[1], logits.shape[:1])
    return call(partial(functional.cross_entropy, reduction="none"), logits, labels)


def pool(name: str, draw: Draw) -> Call:
    x, window = draw.any_image(least=7), draw.choice([2, 2, 3, 3, 5, 7])
    if x.ndim == 5 and x.element_size() == 2:
        x = x.float()  # which is all that PyTorch has
    stride, padding = draw.choice([1, 2, window]), draw.choice([0, window // 2])
    return call(getattr(functional, f"{name}{x.ndim - 2}d"), x, window, stride, padding)


def upsample(draw: Draw) -> Call:
    x = draw.any_image()
    scale = draw.randint(2, 7 - x.ndim)
    return call(lambda x, scale: functional.interpolate(x, scale_factor=scale), x, scale)


def rope(draw: Draw) -> Call:
    def theirs(x: Any, cos: Any, sin: Any, interleaved: bool) -> Any:
        a, b = (x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)
        return torch.stack([a * cos - b * sin, b * cos + a * sin], -2 + interleaved).flatten(-2)

    heads, tokens, pairs = draw.size(1, 32), draw.size(1, 1024), draw.size(4, 128)
    x = draw.array([draw.size(1, 8), heads, tokens, 2 * pairs], draw.choice(FLOATS))
    tables = (values([tokens, pairs], x.dtype) for _ in range(2))
    return call(theirs, x, *tables, draw.random() < 0.5)


def indexed(theirs: Callable[..., Any], writes: bool, draw: Draw) -> Call:
    table = draw.any_array()
    index = torch.randperm(len(table))[: draw.size(len(table) / 8 + 1, len(table) + 1)]
    if theirs is not torch.Tensor.index_copy_:  # in which PyTorch leaves repeats undefined
        index = torch.randint_like(index, len(table))
    rows = [draw.array([len(index), *table.shape[1:]], table.dtype)] * writes
    return call(lambda table, *rest: theirs(table, 0, *rest), table, index, *rows)


def ranking(sorts: bool, draw: Draw) -> Call:
    x = draw.array(draw.shape(most=2**20), draw.choice(FLOATS))
    if sorts:
        return call(partial(torch.sort, stable=True), x, descending=draw.random() < 0.5)
    return call(torch.topk, x, draw.size(1, x.shape[-1]))


def sample(draw: Draw) -> Call:
    logits = draw.array(draw.shape(2, 2), draw.choice(FLOATS))
    return call(lambda logits, _: torch.multinomial(logits.softmax(-1), 1)[:, 0], logits, 1)


def matrices(draw: Draw) -> tuple[Any, Any]:
    dtype, (m, k, n) = draw.choice(FLOATS), (draw.size(1, 4096) for _ in range(3))
    most = 2**29 if dtype.itemsize > 2 else 2**24  # PyTorch takes long over 16-bit products
    m = max(1, min(m, most // (k * n)))
    batch = [draw.size(1, min(1024, most / (m * k * n) + 1, 2**23 / (m * k + k * n + m * n) + 1))]
    batch *= draw.random() < 0.4
    return draw.array([*batch, m, k], dtype), draw.array([*batch, k, n], dtype)


def linear(draw: Draw) -> Call:
    x, b = matrices(draw)
    weight = values([b.shape[-1], b.shape[-2]], x.dtype)
    return call(functional.linear, x, weight, values(b.shape[-1:], x.dtype))


def gemm(draw: Draw) -> Call:
    a, b = matrices(draw)
    c = values([*a.shape[:-1], b.shape[-1]], a.dtype)
    return call(lambda a, b, c: (torch.addmm if a.ndim == 2 else torch.baddbmm)(c, a, b), a, b, c)


def conv(draw: Draw) -> Call:
    x, window = draw.any_image(least=7), draw.choice([1, 1, 3, 3, 3, 5, 7])
    channels, rank = x.shape[1], x.ndim - 2
    groups = draw.choice([1, 1, channels, math.gcd(channels, 32)])
    most = (2**29 if x.element_size() > 2 else 2**25) / (x.numel() * window**rank)
    each = 1 if groups == channels > 1 else draw.size(1, max(1, min(most, 1024 / groups)))
    weight = values([groups * each, channels // groups, *[window] * rank], x.dtype)
    options = {"stride": draw.choice([1, 1, 2]), "padding": draw.choice([0, window // 2])}
    theirs = getattr(functional, f"conv{rank}d")
    return call(theirs, x, weight, values(weight.shape[:1], x.dtype), groups=groups, **options)


def attention(draw: Draw) -> Call:
    def theirs(q: Any, k: Any, v: Any, causal: bool) -> Any:
        return functional.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)

    dtype, keys, width = draw.choice(FLOATS), draw.size(4, 2048), draw.size(16, 256)
    queries = draw.choice([keys, keys, 1, draw.size(1, keys)])
    most = (2**28 if dtype.itemsize > 2 else 2**25) / (max(queries, 16) * keys * width)
    heads, sharing = draw.size(1, min(most, 16) + 1), draw.choice([1, 1, 4])
    batch = draw.size(1, min(most / heads / sharing, 64) + 1)
    sizes = (heads * sharing, queries), (heads, keys), (heads, keys)
    arrays = [values([batch, count, tokens, width], dtype) for count, tokens in sizes]
    if draw.random() < 0.5:
        arrays = [x.transpose(1, 2).contiguous().transpose(1, 2) for x in arrays]
    return call(theirs, *arrays, causal=queries == keys and draw.random() < 0.5)


def diffusion3d(draw: Draw) -> Call:
    def theirs(t: Any, ci: Any, lam: float, dt: float, *_: float) -> Any:
        inner, result = (slice(1, -1),) * 3, t.clone()
        change = -6 * t[inner]
        for axis in range(3):
            for side in slice(2, None), slice(None, -2):
                change += t[(*inner[:axis], side, *inner[axis + 1 :])]
        result[inner].addcmul_(ci[inner], change, value=lam * dt)
        return result

    t = draw.array([size + 2 for size in draw.shape(3, 3, 2**20)], draw.choice(FLOATS))
    return call(theirs, t, draw.like(t).expand_as(t), 1.0, 0.1, 1.0, 1.0, 1.0)


UNARY = "abs", "cos", "exp", "relu", "sigmoid", "sin", "tanh"
CALLS: dict[str, Callable[[Draw], Call]] = {
    **{name: partial(unary, getattr(torch, name)) for name in UNARY},
    **{name: partial(unary, getattr(functional, name)) for name in ("gelu", "silu")},
    **{name: partial(unary, getattr(torch, name), positive=True) for name in ("log", "sqrt")},
    **{n: partial(binary, getattr(torch, n)) for n in ("add", "sub", "mul", "maximum", "minimum")},
    **{n: partial(along, getattr(torch, n)) for n in ("softmax", "logsumexp", "cumsum", "argmax")},
    **{name: partial(reduction, getattr(torch, name)) for name in ("sum", "mean", "amax")},
    **{name: partial(pool, name) for name in ("max_pool", "avg_pool")},
    **{make.__name__: make for make in (cast, copy, where, upsample, rope, sample, diffusion3d)},
    **{make.__name__: make for make in (activation_backward, softmax_backward, norm_backward)},
    **{make.__name__: make for make in (group_norm, cross_entropy, linear, gemm, conv, attention)},
    "div": partial(binary, torch.div, dtypes=FLOATS),
    "swiglu": partial(binary, lambda gate, up: functional.silu(gate) * up, dtypes=FLOATS),
    "clip": lambda draw: call(torch.clip, draw.any_array(), -0.5, 0.5),
    "fill": lambda draw: call(torch.Tensor.fill_, draw.any_array(EVERY), 3),
    "fill_uniform": lambda draw: call(lambda x, _: x.uniform_(), draw.any_array(), 1),
    "fill_normal": lambda draw: call(lambda x, _: x.normal_(), draw.any_array(), 1),
    "layer_norm": partial(row_norm, functional.layer_norm, 2),
    "rms_norm": partial(row_norm, functional.rms_norm, 1),
    "batch_norm": partial(channel_norm, functional.batch_norm, 4),
    "batch_norm_training": partial(
        channel_norm, lambda x, w, b: functional.batch_norm(x, None, None, w, b, True), 2
    ),
    "instance_norm": partial(
        channel_norm, lambda x, *affine: functional.instance_norm(x, None, None, *affine), 2
    ),
    "take": partial(indexed, torch.index_select, False),
    "index_add": partial(indexed, torch.Tensor.index_add_, True),
    "index_copy": partial(indexed, torch.Tensor.index_copy_, True),
    "sort": partial(ranking, True),
    "topk": partial(ranking, False),
    "matmul": lambda draw: call(torch.matmul, *matrices(draw)),
}
