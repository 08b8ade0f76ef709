import numpy as np
from kernelwright_build import Bound, Ops, Tensor, op


def _largest_term(x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    largest = np.max(abs(layer_norm(x, eps=eps)), -1, keepdims=True, initial=0)
    scaled = largest * (1 if weight is None else abs(weight))
    return np.asarray(scaled + (0 if bias is None else abs(bias)))


def _backward(ops: Ops, grad: Tensor, x: Tensor, weight: Tensor | None, eps: float) -> object:
    return *ops.norm_backward(grad, x, weight, eps, centred=True), grad


@op(
    "T[..., n], T|acc[n], T|acc[n] -> T[..., n]",
    error=Bound(8, 8, scale=_largest_term),
    backward=_backward,
)
def layer_norm(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Bring each row (the last axis) to mean 0 and variance 1, then scale and shift it."""
    shifted = x - x[..., :1]
    centred = shifted - np.sum(shifted / x.shape[-1], -1, keepdims=True)
    y = centred / np.sqrt(np.sum(centred / x.shape[-1] * centred, -1, keepdims=True) + eps)
    return np.asarray(y * (1 if weight is None else weight) + (0 if bias is None else bias))
