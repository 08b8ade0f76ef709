import numpy as np
from kernelwright_build import Bound, Tensor, op


@op("T[...] -> T[...]", error=Bound(relative=3, absolute=0), domain=(-10, 10))
def tanh(x: Tensor) -> Tensor:
    """Take the hyperbolic tangent of each element."""
    return np.tanh(x)
