import numpy as np
from kernelwright_build import Tensor, op


@op("T[l, m, n], acc[l, m, n] -> T[l, m, n], acc[l, m, n]", dtypes=("f16", "f32", "f64"))
def lopsided(a: Tensor, b: Tensor, wrap_x: bool = False, wrap_z: bool = False):
    """Reads corners, further on some sides than on others, in fields of two dtypes."""

    def at(field, *offset):
        for axis, (step, wraps) in enumerate(zip(offset, (wrap_x, False, wrap_z), strict=True)):
            field = np.roll(field, -step, axis)
            places = np.arange(field.shape[axis]) + step
            if not wraps:
                np.moveaxis(field, axis, 0)[(places < 0) | (places >= len(places))] = 0
        return field

    mixed = (at(a, 1, 1, 0) - at(a, 1, -1, 0) - at(a, -1, 1, 0) + at(a, -1, -1, 0)) / 4
    second = ((at(a, 0, 0, 1) - a) - (a - at(a, 0, 0, -1))) / 2
    total = at(a, -4, 1, -3) / 2 + at(b, 1, 0, 0) + mixed + second + at(a, 2, -2, 4)
    ones = np.ones_like(a)
    inside = at(ones, -3, 1, -3) * at(ones, 2, 0, 0)
    largest = np.max([b, *(at(b, *step) for step in np.r_[np.eye(3), -np.eye(3)].astype(int))], 0)
    mean = (b + at(b, 0, 1, 0) + at(b, 0, 0, -1) + at(b, 0, 1, -1)) / 4
    return total, np.where(inside, largest, mean)
