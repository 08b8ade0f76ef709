"""What the backwards of the products share."""

import math

from kernelwright_build import Ops, Tensor


def as_matrix(x: Tensor) -> Tensor:
    """With all of its axes but the last as rows."""
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def _folded(x: Tensor, axes: list[int]) -> Tensor:
    """A stack of matrices, with some of its axes joined to the rows, and left with a size of 1."""
    if not axes:
        return x
    shape = list(x.shape)
    for moved, axis in enumerate(axes):
        for place in range(axis - moved, x.ndim - 3):
            x = x.swapaxes(place, place + 1)
        shape[-2], shape[axis] = shape[-2] * shape[axis], 1
    return x.reshape(shape)


def summed_product(ops: Ops, a: Tensor, b: Tensor, like: Tensor) -> Tensor:
    """a.mT @ b, summed over the stack's axes along which `like` is broadcast.

    Those join the product's own sum, since the whole stack may be far larger than any argument.
    """
    rank = max(a.ndim, b.ndim)
    a, b = a[(None,) * (rank - a.ndim)], b[(None,) * (rank - b.ndim)]
    axes = [
        axis
        for axis in range(rank - 2)
        if axis < rank - like.ndim or (like.shape[axis - rank] == 1 and a.shape[axis] != 1)
    ]
    return ops.matmul(_folded(a, axes).swapaxes(-1, -2), _folded(b, axes)).reshape(like.shape)
