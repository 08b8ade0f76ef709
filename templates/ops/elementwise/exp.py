import numpy as np
from kernelwright_build import Bound, Tensor, op


@op("T[...] -> T[...]", error=Bound(relative=3, absolute=0), domain=(-10, 10))
def exp(x: Tensor) -> Tensor:
    """Raise e to each element."""
    return np.exp(x)
