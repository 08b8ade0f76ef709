import numpy as np
from _standardise import standardise
from kernelwright_build import Bound, Scaled, Tensor, op


def _mean(v: Tensor) -> Tensor:
    return np.sum(v / v.shape[-1], -1, keepdims=True)


@op(
    "T[*rows, n], T[*rows, n], T|acc[n] -> x_grad: T[*rows, n], weight_terms: acc[*rows, n]",
    error=Bound(0, 16),
)
def norm_backward(
    grad: Tensor, x: Tensor, weight: Tensor | None = None, eps: float = 1e-5, centred: bool = True
) -> Scaled:
    """Give the gradient of x in layer_norm, or in rms_norm unless `centred`, and the terms whose
    sum over the rows is the weight's."""
    y, inverse, _, _ = standardise(x, eps, centred)
    scaled = grad if weight is None else grad * weight
    x_grad = inverse * (scaled - (_mean(scaled) if centred else 0) - y * _mean(scaled * y))

    largest = np.max(abs(y), -1, keepdims=True, initial=0)
    terms = abs(scaled) + _mean(abs(scaled)) * (1 + largest * largest)
    return Scaled((x_grad, grad * y), (inverse * terms, abs(grad) * largest))
