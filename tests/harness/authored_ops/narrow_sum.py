import numpy as np
from kernelwright_build import Bound, Tensor, op


@op("T[..., n] -> T[...]", dtypes=("f16", "f32"), error=Bound(0, 16, lambda x: abs(x).sum(-1)))
def narrow_sum(x: Tensor) -> Tensor:
    """Add up each row. The kernel accumulates in T, which is wrong where T is f16."""
    return np.asarray(x.sum(-1))
