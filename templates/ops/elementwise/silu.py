import numpy as np
from kernelwright_build import Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, x: Tensor) -> Tensor:
    return ops.activation_backward(grad, x, "silu")


@op(
    "T[...] -> T[...]",
    error=Bound(relative=4, absolute=1e-28),
    domain=(-10, 10),
    backward=_backward,
)
def silu(x: Tensor) -> Tensor:
    """Apply x * sigmoid(x)."""
    return x / (1 + np.exp(-x))
