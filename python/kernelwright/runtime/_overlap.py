"""Whether views whose bytes interleave share any element. NumPy solves this exactly."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._strides import Dims, numpy_at

Layout: TypeAlias = tuple[int, Dims, Dims, int]  # address, shape, strides and element size

_SHIFT = 1 << 12  # keeps an offset in an opaque buffer from being taken for a null pointer
_MOST_WORK = 1 << 20


def _view(layout: Layout) -> NDArray[Any]:
    return numpy_at(layout[0] + _SHIFT, *layout[1:], owner=None)


def _share(a: NDArray[Any], b: NDArray[Any]) -> bool:
    return bool(np.may_share_memory(a, b, _MOST_WORK))  # type: ignore[call-overload, arg-type, unused-ignore]


def overlap(a: Layout, b: Layout) -> bool:
    return _share(_view(a), _view(b))


def overlaps_itself(layout: Layout) -> bool:
    # Two elements first differ at some axis, and both may be moved to 0 on the earlier ones.
    view = _view(layout)
    while view.ndim:
        if _share(view[:1], view[1:]):
            return True
        view = view[0, ...]
    return False
