import numpy as np
from kernelwright_build import Bound, Tensor, op


@op("T[...] -> T[...]", error=Bound(relative=4, absolute=1e-30), domain=(-10, 10))
def sigmoid(x: Tensor) -> Tensor:
    """Apply the logistic function, 1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))
