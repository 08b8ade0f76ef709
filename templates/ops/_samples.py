"""Arrays for the samples that take the products' second path."""

import math

import numpy as np
from kernelwright_build import Tensor


def large(*shape: int) -> Tensor:
    """Three products of two of these overflow f32, and they differ by little."""
    return np.random.default_rng(shape).uniform(1.15e19, 1.2e19, shape)


def cancelling(*shape: int, axes: slice) -> Tensor:
    """The same, but those that a sum over `axes` meets late are negative, so the total fits."""
    terms = math.prod(shape[axes])
    signs = np.sign((terms - 1) / 2 - np.arange(terms))
    return np.asarray(large(*shape) * signs.reshape(*shape[axes], *[1] * len(shape[axes.stop :])))
