import math
from typing import Literal

import numpy as np
from kernelwright_build import Bound, Tensor, op


def _sigmoid(u: Tensor) -> Tensor:
    return 1 / (1 + np.exp(-u))


def _slope(x: Tensor, activation: str) -> Tensor:
    if activation == "sigmoid":
        return _sigmoid(x) * _sigmoid(-x)
    if activation == "tanh":
        return np.cosh(x) ** -2
    if activation == "silu":
        return _sigmoid(x) + x * _slope(x, "sigmoid")
    if activation == "gelu":
        below = 0.5 * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2))
        return below + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    root = math.sqrt(2 / math.pi)
    u = root * (x + 0.044715 * x**3)
    weighted = x * _slope(u, "tanh")
    return 0.5 * (1 + np.tanh(u)) + 0.5 * root * (weighted + 3 * 0.044715 * weighted * x * x)


@op(
    "T[...], T[...] -> T[...]",
    error=Bound(relative=4, absolute=2, scale=lambda grad, x, activation: abs(grad)),
    domain=(-8, 8),
)
def activation_backward(
    grad: Tensor,
    x: Tensor,
    activation: Literal["relu", "silu", "gelu", "gelu_tanh", "sigmoid", "tanh"],
) -> Tensor:
    """Multiply `grad` by the slope of an activation at `x`. That of relu at 0 is 0."""
    return np.where(x <= 0, 0, grad) if activation == "relu" else grad * _slope(x, activation)
