from typing import Any

import numpy as np
from _pooling import REQUIRES, SAMPLES, SIGNATURE, SIZES, taps
from kernelwright_build import Bound, Padding, PerAxis, Tensor, op


def _window_sums(x: Tensor, *parameters: Any) -> Tensor:
    """The sum of a window's sizes, or of as many as are ever added one after another."""
    total = sum(taps(abs(x), *parameters[:-1], pad=0, beyond=0))
    return np.minimum(total, 256 * avg_pool(abs(x), *parameters))


@op(
    SIGNATURE,
    sizes=SIZES,
    requires=REQUIRES,
    error=Bound(relative=1, absolute=0.5, scale=_window_sums),
    samples=SAMPLES,
)
def avg_pool(
    x: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """Average the elements under each window. What overhangs the padding is never counted."""
    window = (kernel_size, stride, padding, dilation, ceil_mode)
    count = sum(taps(np.ones_like(x), *window, pad=count_include_pad, beyond=0))
    return np.asarray(sum(taps(x, *window, pad=0, beyond=0)) / count)
