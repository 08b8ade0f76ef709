"""Putting data on a device, and waiting for one."""

from typing import Any

import numpy as np

from . import _core
from ._array import Array
from ._backends import find_device
from ._strides import as_dims


def asarray(x: Any, device: str | None = None) -> Array:
    """`x` as an Array on `device`, by default the selected backend's first.

    An array that is there already is not copied, and with no `device` one on any of the selected
    backend's devices stays where it is. The dtype never changes.
    """
    place = find_device(device, "asarray")
    if not hasattr(x, "__dlpack__"):
        x = np.asarray(x)
    try:
        source = x if isinstance(x, Array) else _core.adopt(x)
    except (TypeError, ValueError) as error:
        raise type(error)(f"asarray: x {error}") from None
    found = source.__dlpack_device__()
    if found == place or (device is None and found[0] == place.type):
        return source

    # Only bits are moved, so that bfloat16 needs no help from NumPy. A dense array keeps its order.
    layout = source._layout
    bits = source._bits()
    order = sorted(range(bits.ndim), key=lambda axis: -bits.strides[axis])
    if not bits.transpose(order).flags.c_contiguous:
        order = sorted(order)
    dense = np.asarray(bits.transpose(order), order="C")
    result = _core.empty(dense.shape, layout.dtype, *place)
    if dense.size:
        _core.transfer(result, dense.ctypes.data, True)
    return result.transpose([order.index(axis) for axis in range(bits.ndim)])


def empty(shape: Any, dtype: Any, device: str | None = None) -> Array:
    """A new C-ordered Array whose values are not set."""
    place = find_device(device, "empty")
    try:
        name = _core.dtype_name(dtype)
    except TypeError as error:
        raise TypeError(f"empty: dtype {error}") from None
    try:
        return _core.empty(as_dims(shape, "empty: shape"), name, *place)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"empty: {error}") from None


def synchronize(device: str | None = None) -> None:
    """Waits for all work on a device, by default the selected backend's first.

    A fault that a kernel there has reported is raised now. With no `device`, so is the CPU's.
    """
    _core.wait(*find_device(device, "synchronize"))
    if device is None:
        _core.wait(*find_device("cpu", "synchronize"))


def empty_cache(device: str | None = None) -> None:
    """Gives the memory of dropped Arrays back to the driver, for other libraries to use."""
    _core.empty_cache(*find_device(device, "empty_cache"))
