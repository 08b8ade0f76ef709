import functools

import numpy as np
from _pooling import REQUIRES, SAMPLES, SIGNATURE, SIZES, taps
from kernelwright_build import Bound, Padding, PerAxis, Tensor, op


@op(SIGNATURE, sizes=SIZES, requires=REQUIRES, error=Bound(0, 0), samples=SAMPLES)
def max_pool(
    x: Tensor,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """Find the largest element under each window. Any NaN gives NaN, and padding alone -inf."""
    window = (kernel_size, stride, padding, dilation, ceil_mode)
    return functools.reduce(np.maximum, taps(x, *window, pad=-np.inf, beyond=-np.inf))
