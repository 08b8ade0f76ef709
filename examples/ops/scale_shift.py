import numpy as np
from kernelwright_build import Tensor, op


@op("T[..., n], T[n], T[n] -> T[..., n]", dtypes=("f16", "bf16", "f32", "f64"))
def scale_shift(x: Tensor, scale: Tensor, shift: Tensor, slope: float = 0.0) -> Tensor:
    """Scale and shift each column, then apply a leaky ReLU."""
    v = x * scale + shift
    return np.where(v > 0, v, slope * v)
