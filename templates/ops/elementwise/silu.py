import numpy as np
from kernelwright_build import Bound, Tensor, op


@op("T[...] -> T[...]", error=Bound(relative=4, absolute=1e-28), domain=(-10, 10))
def silu(x: Tensor) -> Tensor:
    """Apply x * sigmoid(x)."""
    return x / (1 + np.exp(-x))
