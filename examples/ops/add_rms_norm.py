import numpy as np
from kernelwright_build import Tensor, op


@op("T[*rows, n], T[*rows, n], T|acc[n] -> y: T[*rows, n], total: T[*rows, n]")
def add_rms_norm(
    x: Tensor, residual: Tensor, weight: Tensor, eps: float = 1e-6
) -> tuple[Tensor, Tensor]:
    """Add a residual, and divide each row by its root mean square. Returns that, and the sum."""
    total = x + residual
    mean_square = np.sum(total * total, axis=-1, keepdims=True) / x.shape[-1]
    return total / np.sqrt(mean_square + eps) * weight, total
