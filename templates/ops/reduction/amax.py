import numpy as np
from kernelwright_build import Axes, Bound, Tensor, op


@op(
    "T[*shape] -> T[*reduced(shape, axis, keepdims)]",
    requires={"all(picked(shape, axis) > 0)": "x has no largest element along an empty axis"},
    error=Bound(relative=0, absolute=0),
)
def amax(x: Tensor, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Find the largest element along some axes, or along all of them. Any NaN gives NaN."""
    return np.asarray(np.max(x, axis, keepdims=keepdims))
