import numpy as np
from kernelwright_build import Tensor, op


@op("T[..., k], T[n, k], T[n], T[n] -> T[..., n]", samples=[{"...": (70,), "k": 45, "n": 40}])
def binary_linear(x: Tensor, weight: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """A binarised network's layer: multiply signs, then scale, shift and clip each column."""
    product = np.where(x < 0, -1.0, 1.0) @ np.where(weight < 0, -1.0, 1.0).T
    return np.clip(product * scale + shift, -8, 8)
