import numpy as np
from kernelwright_build import Scaled, Tensor, op


@op("T[..., n] -> y: T[..., n], spread: acc[...]", dtypes=("f32",), domain={"x": (-1, 1)})
def survey(x: Tensor) -> Scaled:
    """Every reduction of a row."""
    n, keep = x.shape[-1], {"axis": -1, "keepdims": True}
    y = x - x[..., :1] + x.sum(**keep) / n + (x * x).mean(**keep) + np.arange(n) / n
    return Scaled((y - x.mean(**keep), x.max(-1) - x.min(-1)), (1, 1))
