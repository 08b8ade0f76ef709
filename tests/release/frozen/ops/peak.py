import numpy as np
from kernelwright_build import Axes, Tensor, op


@op(
    "T[*shape] -> T[*reduced(shape, axis, keepdims)]",
    dtypes=("f32",),
    requires={"all(picked(shape, axis) > 0)": "an axis is empty"},
)
def peak(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Every block of a reduction."""
    return np.max(abs(x), axis, keepdims=keepdims) / np.ones_like(x).sum(axis, keepdims=keepdims)
