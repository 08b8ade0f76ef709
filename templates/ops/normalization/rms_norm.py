import numpy as np
from _standardise import standardise
from kernelwright_build import Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, x: Tensor, weight: Tensor | None, eps: float) -> object:
    return ops.norm_backward(grad, x, weight, eps, centred=False)


@op("T[..., n], T|acc[n] -> T[..., n]", error=Bound(relative=12, absolute=0), backward=_backward)
def rms_norm(x: Tensor, weight: Tensor | None = None, eps: float = 1e-6) -> Tensor:
    """Divide each row (the last axis) by its root mean square, then scale it."""
    y = standardise(x, eps, centred=False).y
    return np.asarray(y if weight is None else y * weight)
