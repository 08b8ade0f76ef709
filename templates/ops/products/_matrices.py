"""What the backwards of the products share."""

import math

from kernelwright_build import Tensor


def as_matrix(x: Tensor) -> Tensor:
    """With all of its axes but the last as rows."""
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
