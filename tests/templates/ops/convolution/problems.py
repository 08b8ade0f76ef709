"""Convolutions to try, and a check of each against PyTorch in f64."""

import itertools
import math
from dataclasses import dataclass, replace

import kernelwright as kw
import numpy as np
import torch
from harness.prerequisites import SANITIZED
from kernelwright_build.check.buffers import Guarded, poison
from kernelwright_build.check.numbers import numpy_dtype, rounded, widened
from kernelwright_build.check.views import WRITABLE_VIEWS
from kernelwright_build.declare.dtypes import ELEMENTS
from torch.nn import functional

ORDERS = ("dense", "channels_last")
ACTIVATIONS = {
    None: lambda y: y,
    "relu": functional.relu,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda y: functional.gelu(y, approximate="tanh"),
}


@dataclass(frozen=True)
class Problem:
    """`channels` and `filters` are those of one group. A number stands for every space axis."""

    batch: int
    groups: int
    channels: int
    filters: int
    space: tuple
    taps: object = 3
    stride: object = 1
    dilation: object = 1
    padding: object = None  # pairs; by default "same"
    activation: object = None
    addends: tuple = ()  # some of "bias" and "residual"
    views: tuple = ("dense",) * 4  # of x, the weight, the residual and the result

    def per_axis(self, value):
        return (value,) * len(self.space) if isinstance(value, int) else value

    @property
    def keywords(self):
        spans = zip(self.per_axis(self.taps), self.per_axis(self.dilation), strict=True)
        same = tuple((taps // 2 * gap, (taps - 1) // 2 * gap) for taps, gap in spans)
        return {
            "stride": self.per_axis(self.stride),
            "padding": self.padding or same,
            "dilation": self.per_axis(self.dilation),
            "groups": self.groups,
        }

    def in_each_order(self):
        return [replace(self, views=(order,) * 4) for order in ORDERS]


def torch_conv(x, weight, stride, padding, dilation, groups):
    """PyTorch pads both sides alike and stops at three axes, so a fourth is summed tap by tap."""
    x = functional.pad(x, [side for pair in reversed(padding) for side in pair])
    if x.ndim < 6:
        return getattr(functional, f"conv{x.ndim - 2}d")(
            x, weight, None, stride, 0, dilation, groups
        )
    planes = x.unfold(2, (weight.shape[2] - 1) * dilation[0] + 1, stride[0])[..., :: dilation[0]]
    planes, rest = planes.transpose(1, 2).flatten(0, 1), (None, stride[1:], 0, dilation[1:], groups)
    taps = range(weight.shape[2])
    y = sum(functional.conv3d(planes[..., tap], weight[:, :, tap], *rest) for tap in taps)
    return y.unflatten(0, (len(x), -1)).transpose(1, 2)


def assert_matches_torch(problem, dtype, device, *, seed=0, change=lambda x: None, guards=True):
    """Every array lies among guard values. `change` gets x before the call."""
    guards = guards and not SANITIZED
    generator, keywords = np.random.default_rng(seed), problem.keywords
    filters, window = problem.groups * problem.filters, problem.per_axis(problem.taps)
    terms = problem.channels * math.prod(window)

    def draw(*shape, scale=1.0):
        return rounded(generator.uniform(-scale, scale, shape), dtype)

    def tensor(array):
        is_large = x.size > 100_000 and torch.cuda.is_available()
        return torch.from_numpy(widened(array)).to("cuda" if is_large else "cpu")

    x = draw(problem.batch, problem.groups * problem.channels, *problem.space, scale=2.0)
    weight = draw(filters, problem.channels, *window, scale=2 / math.sqrt(terms))
    change(x)
    exact = torch_conv(tensor(x), tensor(weight), **keywords)
    inputs = {"x": (x, problem.views[0]), "weight": (weight, problem.views[1])}
    if "bias" in problem.addends:
        inputs["bias"] = draw(filters), "dense" if problem.views[1] in ORDERS else "stepped"
        exact += tensor(inputs["bias"][0]).reshape(-1, *[1] * len(window))
    if "residual" in problem.addends:
        inputs["residual"] = draw(*exact.shape), problem.views[2]
        exact += tensor(inputs["residual"][0])
    exact = ACTIVATIONS[problem.activation](exact).cpu().numpy()

    arrays = {name: Guarded(kw, device, *given, False, guards) for name, given in inputs.items()}
    blank = poison(exact.shape, numpy_dtype(dtype))
    out = Guarded(kw, device, blank, problem.views[3], True, guards)
    arguments = {name: guarded.array for name, guarded in arrays.items()}
    kw.conv(**arguments, **keywords, activation=problem.activation, out=out.array)
    got, fault = out.read_back("out")
    assert fault is None, f"{fault} in {problem}"
    # Half a unit of the dtype for the last rounding, and some units of `acc` for the sum.
    relative, absolute = 2.0**-dtype.digits, 2.0**-dtype.acc.digits * 16 * math.sqrt(terms + 4)
    np.testing.assert_allclose(widened(got), exact, relative, absolute, err_msg=str(problem))


def spoil(x):
    """Puts an infinity in an even column and in an odd one, in the first and the last channel."""
    middle = [size // 2 for size in x.shape[2:]]
    x[(0, 0, *middle)] = np.inf
    x[(-1, -1, *[0] * len(middle[1:]), middle[-1] - 1)] = -np.inf


def random_problem(seed):
    """The seed picks the number of space axes and the kind of groups in turn; the rest is drawn."""
    generator = np.random.default_rng(seed)
    rank = seed % 4 + 1

    def pick(*choices):
        return choices[generator.integers(len(choices))]

    groups, channels, filters = [
        (pick(1, 2, 3, 8, 18, 34), 1, pick(1, 1, 1, 2, 3)),
        (pick(2, 3, 5), pick(2, 4, 8, 12, 16), pick(1, 4, 8, 12, 16, 20)),
        (1, pick(1, 2, 3, 4, 6, 8), pick(3, 8, 17, 40, 64)),
        (1, pick(17, 24, 40), pick(1, 3, 16)),
        (pick(1, 1, 2), pick(24, 33, 40), pick(33, 48)),
    ][seed % 5]
    taps = [pick(*(1, 2, 3, 3, 3, 4, 5, 7, 9)[: 11 - 2 * rank]) for _ in range(rank)]
    stride, dilation = ([pick(1, 1, 1, 2, 3) for _ in taps] for _ in range(2))
    padding = [pick((k // 2, k // 2), (0, 0), (k - 1, 0), (0, 1), (2, 3)) for k in taps]
    least = [(k - 1) * d + 1 - sum(p) for k, d, p in zip(taps, dilation, padding, strict=True)]
    space = [max(size, 1) + int(generator.integers((300, 20, 7, 4)[rank - 1])) for size in least]
    views = pick(*[(order,) * 4 for order in ORDERS], tuple(pick(*WRITABLE_VIEWS) for _ in "xwry"))
    return Problem(
        *(pick(1, 2, 3), groups, channels, filters),
        *map(tuple, (space, taps, stride, dilation, padding)),
        activation=pick(None, None, *ACTIVATIONS),
        addends=pick((), ("bias",), ("residual",), ("bias", "residual")),
        views=views,
    )


def with_epilogues(problems):
    """Each problem in each memory order, with the activations and the addends in turn."""
    ordered = [each for problem in problems for each in problem.in_each_order()]
    addends = itertools.cycle([(), ("bias",), ("bias", "residual")])
    turns = zip(ordered, itertools.cycle(ACTIVATIONS), addends, strict=False)
    return [replace(problem, activation=word, addends=names) for problem, word, names in turns]


# The smallest problems that take each path of the kernels, with more than one block or patch.
SMALL = {
    "depthwise": [
        Problem(2, 6, 1, 1, (9, 20), 3),
        Problem(1, 70, 1, 1, (5, 12), 5),
        Problem(2, 4, 1, 1, (10, 16), 7),
        Problem(1, 4, 1, 1, (7, 14), 7),
        Problem(1, 6, 1, 1, (11, 36), 3, stride=2),
        Problem(1, 6, 1, 1, (11, 19), 5, stride=2),
        Problem(2, 18, 1, 1, (20, 19), 3),
        Problem(1, 6, 1, 1, (7, 16), (3, 7)),
        Problem(1, 4, 1, 1, (9, 20), (2, 5)),
        Problem(1, 4, 1, 1, (9, 36), (4, 3), stride=2),
        Problem(1, 5, 1, 2, (12, 13), 3, dilation=3),
        Problem(5, 4, 1, 1, (70,), 4, padding=((3, 0),)),
        Problem(2, 2, 1, 1, (40,), 21),
        Problem(2, 4, 1, 1, (4, 6, 12), 3),
    ],
    "groups": [
        Problem(2, 6, 8, 8, (13, 24)),
        Problem(1, 5, 4, 4, (9, 10)),
        Problem(1, 12, 4, 4, (9, 12)),
        Problem(2, 6, 2, 1, (5, 7), dilation=2),
        Problem(1, 3, 16, 16, (9, 11), stride=2),
        Problem(1, 2, 12, 24, (3, 5, 6)),
        Problem(3, 2, 32, 8, (50,), 5, dilation=2),
    ],
    "stems": [
        Problem(2, 1, 3, 64, (30, 34), 7, stride=2),
        Problem(1, 1, 3, 32, (19, 20), 3),
        Problem(1, 1, 1, 72, (4, 5, 6), 3),
        Problem(1, 1, 4, 16, (16, 16), 4, stride=4, padding=((0, 0), (0, 0))),
    ],
    "heads": [Problem(1, 1, 68, 3, (18, 20))],
    "dense": [
        Problem(2, 1, 64, 72, (7, 8)),
        Problem(1, 2, 3, 5, (3, 4, 3, 5), 2, padding=((1, 0), (0, 0), (0, 1), (1, 1))),
    ],
}

# Layers of real networks, with a batch that fills a GPU.
REAL = [
    Problem(16, 1, 64, 64, (56, 56)),
    Problem(32, 1, 256, 256, (14, 14)),
    Problem(16, 1, 128, 256, (28, 28), stride=2),
    Problem(16, 1, 256, 64, (28, 28), 1),
    Problem(1, 1, 128, 128, (8, 32, 32)),
    Problem(4, 1, 96, 200, (3000,), 3, dilation=3),
    Problem(4, 2, 64, 96, (31, 33), 5),
    Problem(4, 1, 3, 64, (224, 224), 7, stride=2),
    Problem(1, 1, 128, 3, (250, 256)),
    Problem(4, 32, 8, 8, (56, 56)),
    Problem(4, 32, 4, 4, (56, 56), stride=2),
    Problem(1, 4, 16, 16, (16, 30, 32)),
    Problem(4, 192, 1, 1, (56, 56), 7),
    Problem(4, 144, 1, 1, (57, 57), 3, stride=2),
    Problem(1, 64, 1, 1, (16, 64, 64)),
]


def run_f16_suite(device, kinds, random=0, guards=True):
    """Some kinds of SMALL, with epilogues and with infinities, and then some random problems."""
    chosen, f16 = [problem for kind in kinds for problem in SMALL[kind]], ELEMENTS["f16"]
    for problem in [*with_epilogues(chosen), *map(random_problem, range(random))]:
        assert_matches_torch(problem, f16, device, guards=guards)
    for problem in chosen:
        assert_matches_torch(problem, f16, device, change=spoil, guards=guards)
