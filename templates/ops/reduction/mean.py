import numpy as np
from kernelwright_build import Axes, Bound, Ops, Tensor, op


def _magnitude(x: Tensor, axis: Axes, keepdims: bool) -> object:
    return mean(abs(x), axis, keepdims)


def _backward(ops: Ops, grad: Tensor, kept: tuple[int, ...], count: int) -> Tensor:
    return ops.mul(grad.reshape(kept), 1 / count)


@op(
    "T[*shape] -> T[*reduced(shape, axis, keepdims)]",
    sizes={"kept": "reduced(shape, axis, True)", "count": "max(prod(picked(shape, axis)), 1)"},
    error=Bound(0, 16, scale=_magnitude),
    backward=_backward,
)
def mean(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Average the elements along some axes, or along all of them. An empty mean is NaN."""
    total = np.sum(x, axis, keepdims=keepdims)
    return np.asarray(total / np.sum(np.ones_like(x), axis, keepdims=keepdims))
