import numpy as np
from _rounding import size_of
from _standardise import centring_error, standardise
from kernelwright_build import Bound, Ops, Tensor, op


def _terms(x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    gain = 1 if weight is None else abs(weight)
    return np.asarray(centring_error(x, eps) * gain + size_of(bias))


def _backward(ops: Ops, grad: Tensor, x: Tensor, weight: Tensor | None, eps: float) -> object:
    return *ops.norm_backward(grad, x, weight, eps, centred=True), grad


@op(
    "T[..., n], T|acc[n], T|acc[n] -> T[..., n]",
    error=Bound(8, 8, scale=_terms),
    backward=_backward,
)
def layer_norm(
    x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Bring each row (the last axis) to mean 0 and variance 1, then scale and shift it."""
    y = standardise(x, eps).y
    return np.asarray(y * (1 if weight is None else weight) + (0 if bias is None else bias))
