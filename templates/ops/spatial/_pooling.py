"""What the pools' declarations share: their shapes, and the taps of their windows."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from kernelwright_build import Padding, PerAxis, Tensor

SIGNATURE = "T[b, c, *space] -> T[b, c, *places]"
SIZES = {
    "steps": "kernel_size if stride is None else stride",
    "room": "space + padding.before + padding.after - dilation * (kernel_size - 1) - 1",
    # ceil_mode adds a window that overhangs, unless it would start past the input's end.
    "fitting": "min(room + steps - 1, space + padding.before - 1) if ceil_mode else room",
    "places": "(fitting // steps + 1) * min(space, 1)",
}
REQUIRES = {
    "len(space) > 0 and len(space) <= 4": "x needs 1 to 4 space axes",
    "all(kernel_size > 0) and all(dilation > 0) and all(steps > 0)": (
        "kernel_size, stride and dilation must be positive"
    ),
    "all(padding.before >= 0) and all(padding.after >= 0)": "padding must not be negative",
    "all(max(fitting, -space) >= 0)": "the window is larger than the padded input",
}
SAMPLES: list[dict[str, Any]] = [
    {"b": 2, "c": 16, "space": (9, 12), "kernel_size": 3, "stride": 2, "padding": 1},
    {"b": 3, "c": 3, "space": (11, 10), "kernel_size": (2, 7), "stride": 3, "ceil_mode": True},
    {"b": 1, "c": 2, "space": (600,), "kernel_size": 4, "stride": 2, "padding": ((3, 0),)},
    {"b": 1, "c": 264, "space": (4,), "kernel_size": 2, "dilation": 5, "padding": 2, "stride": 1},
    {"b": 2, "c": 3, "space": (21, 40), "kernel_size": (9, 31), "stride": 7, "padding": 4},
    {"b": 2, "c": 5, "space": (3, 4, 5, 4), "kernel_size": 2, "padding": 1, "ceil_mode": True},
    {"b": 1, "c": 3, "space": (5, 16), "kernel_size": 3, "stride": 2, "padding": 1},
    {"b": 3, "c": 1, "space": (24,), "kernel_size": 3, "stride": 2, "ceil_mode": True},
    {"b": 1, "c": 1, "space": (4, 8), "kernel_size": 2},
    {"b": 5, "c": 8, "space": (900,), "kernel_size": 2, "stride": 1},
]


def taps(
    x: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None,
    padding: Padding,
    dilation: PerAxis,
    ceil_mode: bool,
    *,
    pad: float,
    beyond: float,
) -> Iterator[Tensor]:
    """What each tap reads at every place: `pad` in the padding, and `beyond` past it."""
    rank = x.ndim - 2
    sizes, steps, gaps = (
        np.broadcast_to(given, rank)
        for given in (kernel_size, kernel_size if stride is None else stride, dilation)
    )
    entries = [padding] * rank if isinstance(padding, int) else padding
    pads = [(entry, entry) if isinstance(entry, int) else entry for entry in entries]
    starts = []
    for length, size, step, gap, (before, after) in zip(
        x.shape[2:], sizes, steps, gaps, pads, strict=True
    ):
        end = before + length + after - gap * (size - 1)
        end = min(end + step - 1, before + length) if ceil_mode else end
        starts.append(np.arange(0, end if length else 0, step))
    whole = np.pad(x, [(0, 0), (0, 0), *pads], constant_values=pad)
    whole = np.pad(whole, [(0, 0), (0, 0), *((0, step) for step in steps)], constant_values=beyond)
    for tap in itertools.product(*map(range, sizes)):
        read = np.ix_(*(s + t * g for s, t, g in zip(starts, tap, gaps, strict=True)))
        yield whole[(..., *read)]
