import numpy as np
from kernelwright_build import Bound, Tensor, op


@op(
    "T[..., n] -> total: acc[...], positives: i32[...], first: T[...]",
    requires={"n > 0": "a row is empty"},
    error=Bound(scale=lambda x: np.abs(x).sum(-1)),
)
def row_summary(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Warp operations, and several results."""
    return x.sum(-1), (x > 0).sum(-1), x[..., 0]
