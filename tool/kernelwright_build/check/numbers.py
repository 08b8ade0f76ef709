"""Moves numbers between f64 and the element types without rounding twice."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..declare.dtypes import Element
from ..errors import AuthorError


def numpy_dtype(element: Element) -> np.dtype[Any]:
    if element.name == "bf16":
        try:
            importlib.import_module("ml_dtypes")
        except ImportError:
            raise AuthorError("checking bf16 needs ml_dtypes: pip install ml_dtypes") from None
    return np.dtype(element.numpy)


def rounded(values: ArrayLike, element: Element) -> NDArray[Any]:
    """The nearest numbers of a type, ties to even."""
    wide = np.asarray(values)
    with np.errstate(all="ignore"):
        if element.name == "bf16":  # ml_dtypes goes through f32
            wide = wide.astype(np.float64)
            last_place = (
                np.maximum(np.frexp(wide)[1] - 1, element.min_exponent) - element.digits + 1
            )
            wide = np.asarray(np.ldexp(np.rint(np.ldexp(wide, -last_place)), last_place))
        return wide.astype(numpy_dtype(element))


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """A C-ordered copy, in f64 unless it holds integers."""
    with np.errstate(invalid="ignore"):
        return array.astype(array.dtype if array.dtype.kind == "i" else np.float64, order="C")


def bits(array: NDArray[Any]) -> NDArray[Any]:
    return array.view(f"u{array.dtype.itemsize}")
