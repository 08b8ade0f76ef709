import numpy as np
from kernelwright_build import Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, x: Tensor) -> Tensor:
    return ops.activation_backward(grad, x, "tanh")


@op("T[...] -> T[...]", error=Bound(relative=3, absolute=0), domain=(-10, 10), backward=_backward)
def tanh(x: Tensor) -> Tensor:
    """Take the hyperbolic tangent of each element."""
    return np.tanh(x)
