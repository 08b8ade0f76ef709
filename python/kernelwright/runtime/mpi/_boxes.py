"""Views of a box of a field, and copies between them on its device."""

import math
import struct
from functools import cache

import numpy as np

from .. import _core
from .._array import Array
from .._errors import NotCovered
from .._manifest import manifest
from ._split import Box

_THREADS = 256


def view(field: Array, box: Box) -> Array:
    """Slicing, without its checks, which would cost more than a halo's copy does."""
    strides = _core.layout(field)[1]
    offset = sum(along.start * stride for along, stride in zip(box, strides, strict=True))
    return _core.restride(field, tuple(map(len, box)), strides, offset)


def copy(to: Array, source: Array) -> None:
    shape, to_strides, _, size, device, *_ = _core.layout(to)
    if device == "cpu":
        return np.copyto(to._bits(), source._bits())
    padding = (1,) * (3 - len(shape))
    lists = [(*padding, *numbers) for numbers in (shape, to_strides, _core.layout(source)[1])]
    box = struct.pack("10q", size, *lists[0], *lists[1], *lists[2])  # stencil/layout.h's StencilBox
    blocks = -(-math.prod(shape) // _THREADS)
    _core.launch(*_copier(device.partition(":")[0]), to, source, box, blocks, _THREADS)


@cache
def _copier(backend: str) -> tuple[str, str]:
    """An op, and the kernel of its image that copies any dtype."""
    for op, stencil in manifest()["stencils"].items():
        if backend in stencil["backends"]:
            return op, f"{op}_copy"
    raise NotCovered(f"{manifest()['package']} has no stencil on {backend} to pack halos with")
