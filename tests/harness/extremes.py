"""The values at which conversions and functions are most likely to go wrong."""

import numpy as np
from kernelwright_build.check.numbers import numpy_dtype, rounded
from kernelwright_build.declare.dtypes import FLOATS


def largest(dtype):
    return (2 - dtype.epsilon) * 2.0 ** (1 - dtype.min_exponent)


def extremes(dtype):
    """Every value of a 16-bit type. Of a wider one: a sweep, the ends of exp, and near-ties."""
    if dtype.size == 2:
        return np.arange(1 << 16, dtype=np.uint16).view(numpy_dtype(dtype))
    values = [
        2.0 ** np.linspace(dtype.min_exponent - dtype.digits, -dtype.min_exponent, 2000),
        np.linspace(0, 160, 3000),
        np.linspace(700, 750, 500),
        [50, largest(dtype), np.inf, np.nan],
    ]
    for narrow in FLOATS[:3]:
        halves = (np.arange(32) + 0.5) * narrow.epsilon
        overflow = largest(narrow) * (1 + narrow.epsilon / 4 / (1 - narrow.epsilon / 2))
        ties = np.concatenate([1 + halves, halves * 2.0**narrow.min_exponent, [overflow]])
        values += [ties * (1 + side * dtype.epsilon) for side in (-1, 0, 1)]
    positive = np.concatenate(values)
    return rounded(np.concatenate([positive, -positive]), dtype)
