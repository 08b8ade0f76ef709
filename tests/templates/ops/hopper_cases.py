"""Small calls that reach each kernel and schedule of sm_90a, on a GPU of two SMs."""

from dataclasses import dataclass, field

import kernelwright as kw
import numpy as np
from harness.installed import OPS, assert_expected, place
from kernelwright_build.check.numbers import rounded
from kernelwright_build.declare.dtypes import ELEMENTS

DTYPES = {"matmul": "bf16", "conv": "f16", "attention": "bf16"}


@dataclass(frozen=True)
class Case:
    op: str
    kernels: str  # of sm_90a that it launches, without the op's name and the dtype
    shapes: dict
    keywords: dict = field(default_factory=dict)
    fastest: dict = field(default_factory=dict)  # an array's contiguous axis, if not its last
    infinite: str | None = None  # an array with an infinity, which takes a second path

    def run(self):
        dtype, source = ELEMENTS[DTYPES[self.op]], np.random.default_rng(0)
        arrays = {name: source.normal(size=shape) for name, shape in self.shapes.items()}
        if self.infinite:
            arrays[self.infinite].flat[-1] = np.inf
        arrays = {name: rounded(array, dtype) for name, array in arrays.items()}
        placed = {}
        for name, array in arrays.items():
            axis = self.fastest.get(name, array.ndim - 1)
            order = [*(other for other in range(array.ndim) if other != axis), axis]
            placed[name] = place(array.transpose(order), "cuda").transpose(
                tuple(np.argsort(order).tolist())
            )
        got = getattr(kw, self.op)(**placed, **self.keywords)
        assert_expected(OPS[self.op], dtype, arrays | self.keywords, got)


def matmul(kernels, m, k, n, batch=(), **options):
    return Case("matmul", kernels, {"a": (*batch, m, k), "b": (*batch, k, n)}, **options)


def conv(kernels, x, weight, *, addends=(), fastest=None, **keywords):
    shapes = {"x": x, "weight": weight} | dict(addends)
    return Case("conv", kernels, shapes, keywords, {"x": 1, "weight": 1} if fastest is None else {})


def attention(kernels, heads, queries, keys, width, value_width=None, mask=None, **keywords):
    shapes = {"q": (1, heads, queries, width), "k": (1, 1, keys, width)}
    shapes |= {"v": (1, 1, keys, value_width or width)} | ({"mask": mask} if mask else {})
    return Case("attention", kernels, shapes, keywords)


CASES = {
    "cooperating warpgroups, in a cluster": matmul("hopper_wide", 250, 1000, 504),
    "ping-pong, in a cluster": matmul("hopper_square", 760, 328, 128, fastest={"a": 0}),
    "batches": matmul("hopper_small", 56, 200, 120, (6,), fastest={"b": 1}),
    "a transposed tile": matmul("hopper_narrow", 1000, 136, 56, fastest={"a": 0, "b": 0}),
    "unaligned rows": matmul("hopper_staging hopper_staging hopper_small", 60, 201, 250),
    "the second path": matmul("hopper_small", 64, 128, 256, infinite="a"),
    "an infinity in a cluster": matmul("hopper_wide", 250, 1000, 504, infinite="b"),
    "shared taps": conv("hopper_narrow", (2, 64, 14, 15), (40, 64, 3, 3), padding=1),
    "a strided window and a bias": conv(
        "hopper_square", (2, 72, 130), (128, 72, 3), addends={"bias": (128,)}, stride=2, padding=1
    ),
    "three axes, channels first": conv(
        "hopper_staging hopper_staging hopper_small",
        (1, 48, 4, 6, 9),
        (96, 48, 2, 2, 2),
        fastest={},
        dilation=(1, 2, 1),
        activation="relu",
    ),
    "groups": conv("hopper_small", (1, 128, 16, 16), (256, 64, 2, 2), groups=2, stride=(1, 2)),
    "a wide tile of windows": conv("hopper_wide", (1, 256, 16, 16), (256, 256, 3, 3), padding=1),
    "three warpgroups": attention("hopper_tiles1", 2, 260, 260, 64, causal=True),
    "a mask of keys": attention("hopper_tiles2", 3, 70, 136, 56, mask=(136,)),
    "a width of 80": attention("hopper_tiles3", 3, 70, 136, 80),
    "tall tiles, with stream-K": attention("hopper_tiles4", 1, 192, 2048, 104),
    "kept tiles in two buffers": attention("hopper_tiles5", 5, 130, 136, 128, causal=True),
    "an unaligned mask": attention("hopper_tiles6", 1, 130, 261, 128, mask=(130, 261)),
    "narrower values": attention("hopper_tiles7", 1, 40, 200, 192, 128),
    "wide heads": attention("hopper_tiles8", 1, 100, 150, 256, causal=True),
    "wide heads and a mask": attention("hopper_tiles9", 1, 20, 72, 136, mask=(20, 72)),
    "values in slices": attention("hopper_tiles10", 1, 20, 70, 264),
}
