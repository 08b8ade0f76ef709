"""The `activation` parameter that several ops share."""

import math
from typing import Literal, TypeAlias

import numpy as np
from kernelwright_build import Tensor

Activation: TypeAlias = Literal["relu", "silu", "gelu", "gelu_tanh"] | None


def activate(x: Tensor, activation: Activation) -> Tensor:
    if activation == "relu":
        return np.maximum(x, 0)
    if activation == "silu":
        return x / (1 + np.exp(-x))
    if activation == "gelu":
        return 0.5 * x * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2))
    if activation == "gelu_tanh":
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x
