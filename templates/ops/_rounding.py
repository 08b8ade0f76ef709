"""How far a sum of products may be from the exact one."""

import math

from kernelwright_build import Tensor


def drift(magnitude: Tensor, terms: int) -> Tensor:
    """The scale of the error in a sum of `terms` products whose sizes add up to `magnitude`.

    Roundings to nearest add up as a random walk. Tensor cores truncate, so where the terms share
    a sign their errors add up in line, which takes over past 1024 terms.
    """
    return magnitude * (1 + max(math.sqrt(terms), terms / 32))


def size_of(addend: Tensor | None) -> Tensor | float:
    return 0.0 if addend is None else abs(addend)
