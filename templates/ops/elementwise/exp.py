import numpy as np
from kernelwright_build import Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, result: Tensor) -> Tensor:
    return ops.mul(grad, result)


@op("T[...] -> T[...]", error=Bound(relative=3, absolute=0), domain=(-10, 10), backward=_backward)
def exp(x: Tensor) -> Tensor:
    """Raise e to each element."""
    return np.exp(x)
