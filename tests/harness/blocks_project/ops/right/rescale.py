import numpy as np
from kernelwright_build import Bound, InPlace, Tensor, op


@op(
    "T[m, n], T[m], T[m], T[n] -> y: T[m, n], total: T[m]",
    dtypes=("bf16", "f32"),
    domain=(1, 2),
    error=Bound(16, 0),
    constants={"ratio": "up / down / max(n, 1)", "root": "sqrt(ratio) if up > 0 else 0"},
)
def rescale(
    x: Tensor, scale: Tensor, count: InPlace, bias: Tensor, up: float = 1, down: float = 1
) -> tuple[Tensor, Tensor]:
    """Rows with inputs and outputs of one value each, rare rows, and constants."""
    y = x * scale[:, None] + bias + count[:, None] * np.sqrt(up / down / max(x.shape[1], 1))
    count += 1
    return y, x.sum(1) + np.where(scale > 1.5, x.max(1, initial=0), 0)
