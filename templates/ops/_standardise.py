"""What the references of the norms share. It takes the care that f64 kernels do."""

from typing import NamedTuple

import numpy as np
from kernelwright_build import Tensor


class Standardised(NamedTuple):
    """Each but `y` has one value for each row."""

    y: Tensor
    inverse: Tensor  # of the standard deviation
    mean: Tensor
    variance: Tensor


def row_mean(x: Tensor) -> Tensor:
    return np.sum(x, -1, keepdims=True) / np.float64(x.shape[-1])


def standardise(x: Tensor, eps: float, centred: bool = True) -> Standardised:
    """Divides each row by its deviation from its mean or, unless `centred`, from 0."""
    x = np.ascontiguousarray(x)  # NumPy adds pairwise only along a contiguous axis
    largest = np.max(abs(x), -1, keepdims=True, initial=abs(eps) ** 0.5)
    unit = np.ldexp(1.0, -np.clip(np.frexp(largest)[1], -1000, 1000))
    gaps, mean = x * unit, np.zeros_like(unit)
    if centred:
        mean = row_mean(gaps)
        mean = np.where(np.isfinite(mean), mean + row_mean(gaps - mean), mean)
        gaps = gaps - mean - row_mean(gaps - mean)
    variance = row_mean(gaps * gaps)
    deviation = (
        np.hypot(np.sqrt(variance), eps**0.5 * unit)
        if eps >= 0
        else (np.sqrt(variance + eps * unit * unit))
    )
    return Standardised(gaps / deviation, unit / deviation, mean / unit, variance / unit / unit)


def centring_error(x: Tensor, eps: float) -> Tensor:
    """The scale of the error in the `y` of `standardise`.

    The mean is known to a rounding of the typical distance from it, and of itself while that is
    within two deviations of 0. So an outlier does not loosen the bound for the rest of its row.
    """
    y, inverse, mean, _ = standardise(x, eps)
    size = abs(y) + row_mean(abs(y)) + np.fmin(abs(mean) * inverse, 2)
    return np.minimum(size, np.max(abs(y), -1, keepdims=True, initial=0))
