import numpy as np
from kernelwright_build import Bound, Indices, Tensor, op


@op(
    "T[words, width], i64[*bags, length] -> T[*bags, width]",
    domain={"ids": Indices("words")},
    error=Bound(absolute=16, scale=lambda table, ids: np.sum(abs(table)[ids], axis=-2)),
)
def embedding_bag(table: Tensor, ids: Tensor) -> Tensor:
    """Add up the rows of a table that each bag of ids names.

    An id that is out of range is a fault: it gives NaN, and a ValueError.
    """
    return np.sum(table[ids], axis=-2)
