import numpy as np
from kernelwright_build import Bound, Tensor, op


@op(
    "T[*batch, m, k], T[k, n] -> T[*batch, m, n]",
    error=Bound(scale=lambda a, b: np.abs(a) @ np.abs(b)),
    samples=[{"batch": (2,), "m": 19, "k": 37, "n": 10}],
)
def tiled_product(a: Tensor, b: Tensor) -> Tensor:
    """Shared memory, barriers, and blocks and grids with several axes."""
    return a @ b
