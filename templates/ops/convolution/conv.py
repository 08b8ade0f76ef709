import math
from typing import Any

import numpy as np
from _activation import Activation, activate
from _rounding import drift, size_of
from _samples import cancelling, large
from kernelwright_build import Bound, Padding, PerAxis, Tensor, op


def _error(x: Tensor, weight: Tensor, bias: Any, *rest: Any) -> Tensor:
    stride, padding, dilation, groups, _, residual = rest
    products = conv(abs(x), abs(weight), None, stride, padding, dilation, groups)
    added = np.reshape(size_of(bias), (-1,) + (1,) * (x.ndim - 2)) + size_of(residual)
    return drift(products, math.prod(weight.shape[1:])) + added


@op(
    """T[batch, channels, *space], T[filters, group_channels, *taps], T[filters],
    T[batch, filters, *places] -> T[batch, filters, *windows]""",
    sizes={
        "span": "(taps - 1) * dilation + 1",
        "windows": "(space + padding.before + padding.after - span) // stride + 1",
    },
    requires={
        "len(space) >= 1 and len(space) <= 4": "x must have 1 to 4 space axes",
        "len(taps) == len(space)": "weight must have as many axes as x",
        "all(taps > 0)": "the kernel must not be empty",
        "all(stride > 0) and all(dilation > 0)": "stride and dilation must be positive",
        "all(min(padding.before, padding.after) >= 0)": "padding must not be negative",
        "groups > 0 and filters % groups == 0": "groups must divide weight's first axis",
        "channels == groups * group_channels": "x must have groups * weight.shape[1] channels",
        "all(max(span, max(padding.before, padding.after)) < 1073741824)": (
            "a window, and the padding, must be less than 2^30 long"
        ),
        "all(windows > 0)": "the kernel must fit in the padded input",
        "residual is None or (len(residual.shape) == len(x.shape) and "
        "all(residual.shape[2:] == windows))": "residual must have the result's shape",
    },
    order="x",
    error=Bound(4, 2, scale=_error),
    domain=(-2, 2),
    samples=[
        {"batch": 1, "channels": 3, "group_channels": 3, "filters": 40, "stride": 2}
        | {"space": (13, 18), "taps": (7, 7), "places": (7, 9), "padding": 3},
        {"batch": 1, "channels": 24, "group_channels": 8, "filters": 24, "groups": 3}
        | {"space": (5, 12), "taps": (3, 3), "places": (5, 12), "padding": 1},
        {"batch": 2, "channels": 24, "group_channels": 24, "filters": 24}
        | {"space": (9, 8), "taps": (3, 3), "places": (9, 8), "padding": 1, "activation": "relu"},
        {"batch": 1, "channels": 6, "group_channels": 3, "filters": 10, "groups": 2}
        | {"space": (31,), "taps": (4,), "places": (9,), "stride": 3, "dilation": 2},
        {"batch": 2, "channels": 8, "group_channels": 1, "filters": 8, "groups": 8}
        | {"space": (4, 5, 6), "taps": (3, 3, 3), "places": (4, 5, 6), "padding": 1},
        {"batch": 1, "channels": 2, "group_channels": 2, "filters": 3}
        | {"space": (3, 4, 3, 5), "taps": (2, 1, 3, 2), "places": (3, 4, 2, 2)}
        | {"padding": ((1, 0), 0, (0, 1), 0), "stride": (1, 1, 1, 2)},
        {"batch": 1, "channels": 3, "group_channels": 1, "filters": 3, "groups": 3}
        | {"space": (6, 12), "taps": (3, 3), "places": (6, 12), "padding": 1},
        *(
            {
                "x": large(2, 8, 7, 12),
                "weight": cancelling(filters, 8 // groups, 3, 3, axes=slice(1, 4)),
            }
            | {"places": (5, 10), "groups": groups}
            for filters, groups in [(8, 8), (6, 2)]
        ),
    ],
)
def conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    activation: Activation = None,
    residual: Tensor | None = None,
) -> Tensor:
    """Slide filters over x, as PyTorch's conv1d to conv3d do, along 1 to 4 space axes.

    Then add bias and residual, and apply the activation. Padding is with zeros.
    """
    rank = x.ndim - 2
    steps, gaps = np.broadcast_to(stride, rank), np.broadcast_to(dilation, rank)
    sides = [padding] * rank if isinstance(padding, int) else padding
    padded = np.pad(x, np.array([np.broadcast_to(side, 2) for side in (0, 0, *sides)]))
    span = (np.array(weight.shape[2:]) - 1) * gaps + 1
    windows = np.lib.stride_tricks.sliding_window_view(padded, span, tuple(range(2, x.ndim)))
    windows = windows[tuple(slice(None, None, step) for step in (1, 1, *steps, *gaps))]
    summed = ([1, *range(-rank, 0)], range(1, x.ndim))
    parts = zip(np.split(windows, groups, 1), np.split(weight, groups), strict=True)
    y = np.concatenate([np.tensordot(*part, summed) for part in parts], -1)
    y = np.moveaxis(y + (0 if bias is None else bias), -1, 1)
    return activate(y + (0 if residual is None else residual), activation)
