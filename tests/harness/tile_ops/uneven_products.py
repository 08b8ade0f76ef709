import numpy as np
from kernelwright_build import Bound, Tensor, op


def _products(x: Tensor, weights: Tensor) -> Tensor:
    y = np.zeros((len(x), weights.shape[1]))
    for block, first in enumerate(range(0, len(x), 64)):
        rows = x[first : first + 64] @ weights[: (block // 2 + 2) % 4].sum(0).T
        y[first : first + 64] = rows + rows.sum(0) / 64
    return y


@op(
    "T[m, d], T[3, n, d] -> T[m, n]",
    requires={"d <= 32": "one tile has all of d"},
    domain=(-1, 1),
    error=Bound(4, 8, scale=lambda x, weights: _products(abs(x), abs(weights))),
    samples=[{"m": 440, "d": 24, "n": 72}],
)
def uneven_products(x: Tensor, weights: Tensor) -> Tensor:
    """Multiply each 64 rows by the sum of some of the weights, and add their columns' means."""
    return _products(x, weights)
