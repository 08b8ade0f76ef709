import numpy as np
from kernelwright_build import Axis, Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, result: Tensor, axis: Axis) -> Tensor:
    return ops.softmax_backward(grad, result, axis)


@op("T[...] -> T[...]", error=Bound(relative=24, absolute=1e-7), backward=_backward)
def softmax(x: Tensor, axis: Axis = -1) -> Tensor:
    """Exponentiate, and scale to a sum of 1 along an axis. A row of all -inf gives NaN."""
    powers = np.exp(x - np.max(x, axis, keepdims=True, initial=-np.inf))
    return np.asarray(powers / np.sum(powers, axis, keepdims=True))
