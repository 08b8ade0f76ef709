import numpy as np
from kernelwright_build import Bound, Tensor, op


@op(
    "T[..., n] -> centred: T[..., n], middle: acc[...], top: T[...]",
    dtypes=("f16", "f32"),
    error=Bound(1, 16),
)
def centre(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Subtract each row's mean, and give that mean and the row's largest value too."""
    middle = (x / x.shape[-1]).sum(-1)
    return x - middle[..., None], middle, x.max(-1, initial=-np.inf)
