import numpy as np
from kernelwright_build import Tensor, op


@op("T[n] -> T[n]", dtypes=("f32",), fidelity="exact")
def rotate(x: Tensor, by: int = 1) -> Tensor:
    """Two passes under a plan, through a workspace."""
    return np.roll(x, -by)
