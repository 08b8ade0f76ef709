"""The arithmetic of views. Strides and offsets are in elements."""

import math
import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Dims: TypeAlias = tuple[int, ...]


def as_dims(values: Any, name: str) -> Dims:
    """One integer or several, as a tuple."""
    try:
        return tuple(map(operator.index, values if np.iterable(values) else (values,)))
    except TypeError:
        raise TypeError(f"{name} must be an int or a tuple of ints, not {values!r}") from None


def check_size(shape: Dims, itemsize: int) -> Dims:
    """The shape, unless its bytes overflow. As in NumPy, an axis of 0 does not excuse the rest."""
    if math.prod(abs(size) or 1 for size in shape) * itemsize >> 63:
        raise ValueError(f"the shape {shape} is too big: its size overflows")
    return shape


def indexed(shape: Dims, strides: Dims, key: object) -> tuple[Dims, Dims, int]:
    """The shape, strides and offset that integers, slices, None and `...` select."""
    keys = list(key) if isinstance(key, tuple) else [key]
    named = sum(k is not None and k is not ... for k in keys)
    gaps = [place for place, k in enumerate(keys) if k is ...] or [len(keys)]
    if named > len(shape) or len(gaps) > 1:
        raise IndexError(f"too many indices for an array of shape {shape}")
    keys[gaps[0] : gaps[0] + 1] = [slice(None)] * (len(shape) - named)

    axes = iter(zip(shape, strides, strict=True))
    kept: list[tuple[int, int]] = []
    offset = 0
    for k in keys:
        size, stride = (1, 0) if k is None else next(axes)
        if k is None or isinstance(k, slice):
            chosen = range(size)[k or slice(None)]
            kept.append((len(chosen), stride * chosen.step if len(chosen) > 1 else stride))
            offset += stride * chosen.start
        elif isinstance(k, int | np.integer) and not isinstance(k, bool):
            if not -size <= k < size:
                raise IndexError(f"index {k} is out of range for an axis of {size}")
            offset += stride * (int(k) % size)
        else:
            raise TypeError(f"an Array's index is an int, a slice, None or ..., not {k!r}")
    return tuple(size for size, _ in kept), tuple(stride for _, stride in kept), offset


def reshaped(shape: Dims, strides: Dims, wanted: Dims) -> tuple[Dims, Dims]:
    """The shape and strides of a view of the same elements in C's order."""
    count, known = math.prod(shape), math.prod(size for size in wanted if size != -1)
    fills = wanted.count(-1) == 1 and known > 0
    new = tuple(count // known if size == -1 and fills else size for size in wanted)
    if math.prod(new) != count or any(size < 0 for size in new):
        raise ValueError(f"reshape: an array of shape {shape} cannot take the shape {wanted}")

    # From the last axis on, new axes are cut from a run of old ones that step as one.
    old = [axis for axis in zip(shape, strides, strict=True) if axis[0] != 1 and count]
    found: list[int] = []
    left, step = 1, 1
    for size in reversed(new):
        while count and left % size:
            more, stride = old.pop()
            if left > 1 and stride != step * left:
                raise ValueError(f"reshape: no view has the shape {new}; copy the array first")
            left, step = left * more, stride if left == 1 else step
        found.append(step)
        left, step = left // max(size, 1), step * max(size, 1)
    return new, tuple(reversed(found))


def reach(shape: Dims, strides: Dims) -> tuple[int, int]:
    """How far before its first element a view with elements starts, and how many it spans."""
    ends = [stride * (size - 1) for size, stride in zip(shape, strides, strict=True)]
    return -sum(end for end in ends if end < 0), sum(map(abs, ends)) + 1


class _Memory:
    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


def numpy_at(
    address: int, shape: Dims, strides: Dims, size: int, owner: object, writable: bool = False
) -> NDArray[Any]:
    """Unsigned integers of `size` bytes at an address. Nothing is read."""
    interface = {
        "version": 3,
        "data": (address, not writable),
        "shape": shape,
        "strides": tuple(stride * size for stride in strides),
        "typestr": f"<u{size}",
    }
    return np.asarray(_Memory(interface, owner))
