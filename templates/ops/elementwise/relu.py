import numpy as np
from kernelwright_build import Bound, Tensor, op


@op("T[...] -> T[...]", error=Bound(relative=0, absolute=0), domain=(-10, 10))
def relu(x: Tensor) -> Tensor:
    """Replace negative elements by 0. NaN stays NaN."""
    return np.maximum(x, 0)
