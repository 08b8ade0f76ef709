import numpy as np
from kernelwright_build import Tensor, op


@op("T[m, n] -> mean: acc[n], variance: acc[n]", requires={"m > 0": "x has no rows"})
def column_moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Find the mean and the biased variance of each column."""
    return np.mean(x, axis=0), np.var(x, axis=0)
