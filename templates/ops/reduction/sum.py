import numpy as np
from kernelwright_build import Axes, Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, kept: tuple[int, ...]) -> Tensor:
    return grad.reshape(kept)


@op(
    "T[*shape] -> T[*reduced(shape, axis, keepdims)]",
    sizes={"kept": "reduced(shape, axis, True)"},
    error=Bound(0, 16, scale=lambda x, axis, keepdims: np.sum(abs(x), axis, keepdims=keepdims)),
    backward=_backward,
)
def sum(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Add up the elements along some axes, or along all of them. An empty sum is 0."""
    return np.asarray(np.sum(x, axis, keepdims=keepdims))
