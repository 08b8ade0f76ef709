"""Putting data on a device, and waiting for one."""

from typing import Any

import numpy as np

from . import _core
from ._array import Array, from_bits
from ._backends import find_device
from ._strides import as_dims, check_size
from ._unreadable import holds_masked, sparse_refusal


def asarray(x: Any, device: str | None = None) -> Array:
    """`x` as an Array on `device`, by default the selected backend's first.

    An array that is there already is not copied, and with no `device` one on any of the selected
    backend's devices stays where it is. The dtype never changes.
    """
    place = find_device(device, "asarray")
    if holds_masked(x):
        raise TypeError("asarray: x holds a masked array, whose mask would be lost")
    if not (hasattr(x, "__dlpack__") or sparse_refusal(type(x))):
        x = np.asarray(x)
    try:
        source = x if isinstance(x, Array) else _core.adopt(x)
    except (TypeError, ValueError) as error:
        raise type(error)(f"asarray: x {error}") from None
    found = source.__dlpack_device__()
    if found == place or (device is None and found[0] == place.type):
        return source
    return from_bits(source._bits(), source._layout.dtype, device)


def empty(shape: Any, dtype: Any, device: str | None = None) -> Array:
    """A new C-ordered Array whose values are not set."""
    place = find_device(device, "empty")
    try:
        name = _core.dtype_name(dtype)
    except TypeError as error:
        raise TypeError(f"empty: dtype {error}") from None
    try:
        return _core.empty(check_size(as_dims(shape, "empty: shape"), 1), name, *place)
    except ValueError as error:
        raise ValueError(f"empty: {error}") from None


def synchronize(device: str | None = None) -> None:
    """Waits for all work on a device, by default the selected backend's first.

    A fault that a kernel there has reported is raised now, unless a later op has raised it.
    """
    _core.wait(*find_device(device, "synchronize"))


def empty_cache(device: str | None = None) -> None:
    """Gives the memory of dropped Arrays back to the driver, for other libraries to use."""
    _core.empty_cache(*find_device(device, "empty_cache"))
