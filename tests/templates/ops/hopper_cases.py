"""Small calls that reach each kernel and schedule of sm_90a, on a GPU of few SMs."""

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
    processors: int = 2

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


def conv(kernels, x, weight, *, addends=(), fastest=None, processors=2, **keywords):
    shapes = {"x": x, "weight": weight} | dict(addends)
    fastest = {"x": 1, "weight": 1} if fastest is None else fastest
    return Case("conv", kernels, shapes, keywords, fastest, processors=processors)


def attention(kernels, heads, queries, keys, width, value_width=None, mask=None, **keywords):
    shapes = {"q": (1, heads, queries, width), "k": (1, 1, keys, width)}
    shapes |= {"v": (1, 1, keys, value_width or width)} | ({"mask": mask} if mask else {})
    return Case("attention", kernels, shapes, keywords)


CASES = {
    "cooperating warpgroups, in a cluster": matmul("hopper_paired", 250, 1000, 504),
    "a width that ends inside a box": matmul("hopper_wide", 250, 520, 160, fastest={"b": 0}),
    "ping-pong": matmul("hopper_square", 760, 328, 128, fastest={"a": 0}),
    "batches": matmul("hopper_small", 56, 200, 120, (6,), fastest={"b": 1}),
    "an operand that stays in the stages": matmul("hopper_square", 1000, 72, 200, fastest={"b": 0}),
    "results in pairs": matmul("hopper_small", 760, 328, 126, fastest={"b": 0}),
    "single results": matmul("hopper_small", 760, 328, 125, fastest={"b": 0}),
    "unaligned rows": matmul("staging staging hopper_wide", 250, 521, 250),
    "split-K": matmul("hopper_wide merge", 128, 4104, 128, fastest={"b": 0}, processors=8),
    "the second path": matmul("hopper_small", 64, 128, 256, infinite="a"),
    "an infinity in a cluster": matmul("hopper_paired", 250, 1000, 504, infinite="b"),
    "shared taps": conv("hopper_square", (2, 64, 15, 15), (64, 64, 5, 5), padding=2),
    "a strided window and a bias": conv(
        "hopper_small", (2, 72, 130), (128, 72, 3), addends={"bias": (128,)}, stride=2, padding=1
    ),
    "three axes, channels first": conv(
        "staging staging hopper_narrow",
        (1, 64, 9, 24, 24),
        (64, 64, 2, 3, 3),
        fastest={},
        dilation=(2, 1, 1),
        padding=1,
        activation="relu",
    ),
    "a pointwise layer, swapped": conv(
        "hopper_small", (3, 72, 16, 16), (56, 72, 1, 1), fastest={}, addends={"bias": (56,)}
    ),
    "a residual": conv(
        "hopper_wide",
        (2, 136, 8, 16),
        (128, 136, 1, 1),
        fastest={},
        addends={"residual": (2, 128, 8, 16)},
    ),
    "groups": conv("hopper_wide", (1, 128, 16, 16), (256, 64, 2, 2), groups=2, stride=(1, 2)),
    "a cluster's windows": conv("hopper_paired", (1, 136, 16, 16), (256, 136, 3, 3), padding=1),
    "split windows": conv(
        "hopper_wide merge", (1, 512, 11, 11), (128, 512, 3, 3), padding=1, processors=8
    ),
    "few queries, with stream-K": attention("hopper_tiles1", 3, 5, 600, 64),
    "two warpgroups": attention("hopper_tiles2", 2, 260, 260, 64, causal=True),
    "three warpgroups": attention("hopper_tiles3", 2, 380, 260, 64),
    "a mask of keys": attention("hopper_tiles4", 3, 70, 136, 56, mask=(136,)),
    "a width of 80": attention("hopper_tiles5", 3, 70, 136, 80),
    "a lone warpgroup": attention("hopper_tiles6", 1, 30, 700, 128),
    "tall tiles, with stream-K": attention("hopper_tiles7", 1, 192, 2048, 104),
    "kept tiles in two buffers": attention("hopper_tiles8", 5, 130, 136, 128, causal=True),
    "a soft cap": attention("hopper_tiles9", 1, 40, 200, 64, softcap=2.0),
    "an unaligned mask": attention("hopper_tiles10", 1, 130, 261, 128, mask=(130, 261)),
    "narrower values": attention("hopper_tiles11", 1, 40, 200, 192, 128),
    "wide heads": attention("hopper_tiles12", 1, 100, 150, 256, causal=True),
    "wide heads and a cap": attention("hopper_tiles13", 1, 20, 72, 136, softcap=2.0),
    "wide heads and a mask": attention("hopper_tiles14", 1, 20, 72, 136, mask=(20, 72)),
    "values in slices": attention("hopper_tiles15", 1, 20, 70, 264),
}
