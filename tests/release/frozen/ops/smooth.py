import numpy as np
from kernelwright_build import Tensor, op


@op("T[nx, ny] -> T[nx, ny]", dtypes=("f32",), domain=(1, 2))
def smooth(t: Tensor) -> Tensor:
    """Every operator of a stencil."""
    west, east, south, north = (np.roll(t, step, axis) for axis in (0, 1) for step in (1, -1))
    slopes = (east - t) + (t - south) + (east - west) / 2 + (north - 2 * t + south)
    means = (t + east) / 2 + (t + south) / 2 + 2 / (1 / t + 1 / north) + 2 / (1 / t + 1 / west)
    return slopes + means + np.maximum.reduce([t, west, east, south, north]) + west
