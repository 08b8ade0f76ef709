import numpy as np
from kernelwright_build import Axis, Bound, Tensor, op


def _magnitude(grad: Tensor, y: Tensor, axis: Axis) -> Tensor:
    return abs(y) * (abs(grad) + np.sum(abs(grad * y), axis, keepdims=True))


@op("T[*shape], T[*shape] -> T[*shape]", error=Bound(0, 16, scale=_magnitude))
def softmax_backward(grad: Tensor, y: Tensor, axis: Axis = -1) -> Tensor:
    """Give the gradient of softmax's input, from that of its result `y`."""
    return np.asarray(y * (grad - np.sum(grad * y, axis, keepdims=True)))
