"""Seeded problems of attention, and PyTorch's answers to them in f64."""

from dataclasses import dataclass, replace

import kernelwright as kw
import numpy as np
import pytest
from harness import prerequisites
from harness.installed import OPS, place
from kernelwright_build.check.buffers import to_numpy
from kernelwright_build.check.expectation import expect
from kernelwright_build.check.numbers import rounded

try:
    import torch
except ImportError:
    prerequisites.missing("PyTorch is not installed")

ATTENTION = OPS["attention"].declaration


def on_torch_gpu(test):
    absent = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")
    return pytest.mark.gpu(absent(test))


@dataclass(frozen=True)
class Problem:
    batch: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    width: int
    value_width: int | None = None
    mask: tuple | None = None  # its shape
    causal: bool = False
    scale: float | None = None

    @property
    def shapes(self):
        keys = (self.batch, self.key_heads, self.keys)
        shapes = {
            "q": (self.batch, self.heads, self.queries, self.width),
            "k": (*keys, self.width),
            "v": (*keys, self.width if self.value_width is None else self.value_width),
        }
        return shapes if self.mask is None else shapes | {"mask": self.mask}

    def arguments(self, dtype, seed=0):
        """Normal numbers, and a mask that hides a fifth of its places."""
        source = np.random.default_rng(seed)
        arrays = {name: source.normal(size=shape) for name, shape in self.shapes.items()}
        if self.mask:
            arrays["mask"][source.random(self.mask) < 0.2] = -np.inf
        arrays = {name: rounded(array, dtype) for name, array in arrays.items()}
        return arrays | {"causal": self.causal, "scale": self.scale}


def random_problem(seed):
    """Sizes on and around the edges of every kernel's tiles."""
    source = np.random.default_rng(seed)

    def pick(*choices):
        return choices[source.integers(len(choices))]

    def width():
        return pick(1, 7, 8, 40, 64, 64, 72, 127, 128, 128, 160, 256, 264, 512)

    batch, key_heads, first_width = pick(1, 1, 2), pick(1, 2), width()
    heads = key_heads * pick(1, 1, 3)
    queries = pick(1, 2, 4, 5, 31, 64, 65, 128, 129, 193, 256)
    keys = pick(1, 8, 33, 64, 72, 127, 128, 136, 257, 520)
    mask = tuple(pick(1, size, size) for size in (batch, heads, queries, keys))
    return Problem(
        *(batch, heads, key_heads, queries, keys, first_width, pick(None, width())),
        mask=pick(None, mask[pick(0, 0, 1, 2, 3, 4) :]),
        causal=pick(False, False, True),
        scale=pick(None, None, None, 0.3, -0.1),
    )


def in_pytorch(q, k, v, mask=None, causal=False, scale=None):
    """On tensors of any device. PyTorch takes a mask or `is_causal`, so the two are joined here."""
    q, k, v = q.double(), k.double(), v.double()
    added = q.new_zeros(q.shape[2], k.shape[2])
    if causal:
        added = torch.full_like(added, -torch.inf).triu(1)
    if mask is not None:
        added = added + mask
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(q, k, v, added, scale=scale, enable_gqa=True)


def pytorchs_result(arguments):
    def converted(value):
        is_array = isinstance(value, np.ndarray)
        return torch.from_numpy(value.astype(np.float64)) if is_array else value

    return in_pytorch(**{name: converted(value) for name, value in arguments.items()}).numpy()


def attend(device, arguments, order=(0, 1, 2, 3)):
    """Our result, with the axes of q, k and v lying in memory in that order."""
    placed = {name: place(value, device) for name, value in arguments.items()}
    for name in "qkv":
        dense = np.ascontiguousarray(arguments[name].transpose(order))
        placed[name] = place(dense, device).transpose(tuple(np.argsort(order).tolist()))
    return to_numpy(kw.attention(**placed))


def assert_near_pytorch(got, dtype, arguments):
    """`got` is within the op's declared bound of PyTorch's result."""
    (expectation,) = expect(ATTENTION, dtype, arguments)
    assert replace(expectation, exact=pytorchs_result(arguments)).fault_in(got) is None
