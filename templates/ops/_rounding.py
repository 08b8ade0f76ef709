"""How far a sum of products may be from the exact one."""

import math

from kernelwright_build import Tensor


def drift(magnitude: Tensor, terms: int) -> Tensor:
    """The scale of the error in a sum of `terms` products whose sizes add up to `magnitude`."""
    return magnitude * (1 + math.sqrt(terms))


def size_of(addend: Tensor | None) -> Tensor | float:
    return 0.0 if addend is None else abs(addend)
