import numpy as np
from kernelwright_build import Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, result: Tensor) -> Tensor:
    return ops.activation_backward(grad, result, "relu")


@op("T[...] -> T[...]", error=Bound(relative=0, absolute=0), domain=(-10, 10), backward=_backward)
def relu(x: Tensor) -> Tensor:
    """Replace negative elements by 0. NaN stays NaN."""
    return np.maximum(x, 0)
