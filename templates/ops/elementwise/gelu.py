import math
from typing import Literal

import numpy as np
from kernelwright_build import Bound, Ops, Tensor, op


def _backward(ops: Ops, grad: Tensor, x: Tensor, approximate: str) -> Tensor:
    return ops.activation_backward(grad, x, "gelu_tanh" if approximate == "tanh" else "gelu")


@op(
    "T[...] -> T[...]",
    error=Bound(relative=3, absolute=1, scale=lambda x, approximate: np.abs(x)),
    domain=(-8, 8),
    backward=_backward,
)
def gelu(x: Tensor, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    """Apply x * P(X <= x) for a standard normal X, or with "tanh" the usual approximation of it."""
    if approximate == "tanh":
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2))
