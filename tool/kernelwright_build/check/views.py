"""The ways in which an array may lie in memory, each inside a buffer with guard values round it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

Shape = tuple[int, ...]

_GUARD = 64  # elements at each end of a buffer: a multiple of any vector's length


@dataclass(frozen=True)
class Layout:
    """A view, as steps that NumPy's arrays and a package's own both can take."""

    stored: Shape
    slices: tuple[slice, ...] = ()
    axes: tuple[int, ...] = ()
    start: int = _GUARD
    after: int = _GUARD

    @property
    def length(self) -> int:
        """Of the whole buffer."""
        return self.start + math.prod(self.stored) + self.after

    def without_guards(self) -> "Layout":
        return replace(self, start=self.start - _GUARD, after=0)

    def view(self, buffer: Any) -> Any:
        array = buffer[self.start : self.length - self.after].reshape(self.stored)
        array = array[self.slices] if self.slices else array
        return array.transpose(self.axes) if self.axes else array


def _with_pitch(shape: Shape, pitch: int, columns: slice) -> Layout:
    return Layout((*shape[:-1], pitch), (*[slice(None)] * (len(shape) - 1), columns))


def _in_order(shape: Shape, slowest_first: list[int]) -> Layout:
    stored = tuple(shape[axis] for axis in slowest_first)
    return Layout(stored, axes=tuple(slowest_first.index(axis) for axis in range(len(shape))))


def _transposed(shape: Shape) -> Layout:
    axes = list(range(len(shape)))
    return _in_order(shape, axes[:-2] + axes[-2:][::-1])


def _channels_last(shape: Shape) -> Layout:
    axes = list(range(len(shape)))
    return _in_order(shape, axes[:1] + axes[2:] + axes[1:2])


VIEWS: dict[str, Callable[[Shape], Layout]] = {
    "dense": Layout,
    "offset": lambda s: Layout(s, start=_GUARD + 1),  # off a 16-byte boundary
    "padded": lambda s: _with_pitch(s, s[-1] // 8 * 8 + 8, slice(s[-1])),  # each line is aligned
    "sliced": lambda s: _with_pitch(s, s[-1] + 3, slice(1, s[-1] + 1)),
    "stepped": lambda s: _with_pitch(s, s[-1] * 2, slice(None, None, 2)),
    "reversed": lambda s: Layout(s, (slice(None, None, -1),) * len(s)),
    "transposed": _transposed,
    "fortran": lambda s: _in_order(s, list(range(len(s)))[::-1]),
    "channels_last": _channels_last,
    "repeated": Layout,  # the first axis has stride 0, where the array's library can say so
}
WRITABLE_VIEWS = tuple(name for name in VIEWS if name != "repeated")


def layout_of(view: str, shape: Shape) -> Layout:
    if shape:
        return VIEWS[view](shape)
    return replace(Layout(()), start=_GUARD + (view != "dense"))
