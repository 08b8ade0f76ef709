import numpy as np
from kernelwright_build import Axes, Bound, Tensor, op


def _magnitude(x: Tensor, axis: Axes, keepdims: bool) -> object:
    return mean(abs(x), axis, keepdims)


@op(
    "T[*shape] -> T[*reduced(shape, axis, keepdims)]",
    error=Bound(0, 16, scale=_magnitude),
)
def mean(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Average the elements along some axes, or along all of them. An empty mean is NaN."""
    total = np.sum(x, axis, keepdims=keepdims)
    return np.asarray(total / np.sum(np.ones_like(x), axis, keepdims=keepdims))
