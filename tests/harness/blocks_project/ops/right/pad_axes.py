import numpy as np
from kernelwright_build import Tensor, op


@op("T[c, *space] -> T[c + 1, *(space + 0)]", fidelity="exact")
def pad_axes(x: Tensor) -> Tensor:
    """A result whose sizes are expressions."""
    return np.concatenate([x, np.zeros((1, *x.shape[1:]))])
