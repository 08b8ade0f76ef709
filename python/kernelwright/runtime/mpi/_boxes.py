"""Views of a box of a field, and copies between them on its device."""

from functools import cache

import numpy as np

from .. import _core
from .._array import Array
from .._errors import NotCovered
from .._manifest import manifest
from ._split import Box


def view(field: Array, box: Box) -> Array:
    """Slicing, without its checks, which would cost more than a halo's copy does."""
    strides = _core.layout(field)[1]
    offset = sum(along.start * stride for along, stride in zip(box, strides, strict=True))
    return _core.restride(field, tuple(map(len, box)), strides, offset)


def copy(to: Array, source: Array) -> None:
    device = _core.layout(to)[4]
    if device == "cpu":
        return np.copyto(to._bits(), source._bits())
    _core.copy_halo(_stencil_on(device.partition(":")[0]), to, source)


@cache
def _stencil_on(backend: str) -> str:
    """Any stencil will do: each one's image has a kernel that copies every dtype."""
    for op, stencil in manifest()["stencils"].items():
        if backend in stencil["backends"]:
            return str(op)
    raise NotCovered(f"{manifest()['package']} has no stencil on {backend} to pack halos with")
