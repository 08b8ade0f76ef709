import numpy as np
from kernelwright_build import Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, x: Tensor) -> Tensor:
    return ops.activation_backward(grad, x, "sigmoid")


@op(
    "T[...] -> T[...]",
    error=Bound(relative=4, absolute=1e-30),
    domain=(-10, 10),
    backward=_backward,
)
def sigmoid(x: Tensor) -> Tensor:
    """Apply the logistic function, 1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))
