"""The functions that shape expressions are rendered to, for integers or symbolic sizes.

A list of sizes is a tuple. csrc/core/sizes.h has the same functions for calls.
"""

import math
import operator
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

Sizes: TypeAlias = tuple[Any, ...]


def _elementwise(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(a: Any, b: Any) -> Any:
        lists = [side for side in (a, b) if isinstance(side, tuple)]
        if not lists:
            return function(a, b)
        sides = (side if isinstance(side, tuple) else (side,) * len(lists[0]) for side in (a, b))
        return tuple(function(*pair) for pair in zip(*sides, strict=True))

    return apply


add = _elementwise(operator.add)
subtract = _elementwise(operator.sub)
multiply = _elementwise(operator.mul)
floor_divide = _elementwise(operator.floordiv)
modulo = _elementwise(operator.mod)
minimum = _elementwise(min)
maximum = _elementwise(max)
equal = _elementwise(operator.eq)
not_equal = _elementwise(operator.ne)
less = _elementwise(operator.lt)
less_equal = _elementwise(operator.le)
length = len
product = math.prod
all_of = all
item = operator.getitem


def require(condition: Any, message: str) -> None:
    if not condition:
        raise ValueError(message)


def join(*entries: Any) -> Sizes:
    return tuple(size for e in entries for size in (e if isinstance(e, tuple) else (e,)))


def between(sizes: Sizes, start: int, stop: int) -> Sizes:
    return sizes[start:stop]


def broadcast(a: Sizes, b: Sizes) -> Sizes:
    longer, shorter = (a, b) if len(a) >= len(b) else (b, a)
    extra = len(longer) - len(shorter)
    joined = [_common(x, y) for x, y in zip(longer[extra:], shorter, strict=True)]
    require(all(size is not None for size in joined), f"{a} does not broadcast with {b}")
    return (*longer[:extra], *joined)


def _common(x: Any, y: Any) -> Any:
    """A size that depends on data cannot be compared with 1, so that is tried last."""
    if is_short(x) and x == 1:
        return y
    if (is_short(y) and y == 1) or x == y or y == 1:
        return x
    return y if x == 1 else None


def is_short(size: Any) -> bool:
    """Whether it is known to be 0 or 1. Tracers give such sizes as integers."""
    return isinstance(size, int) and size <= 1


def one_axis(axis: int) -> Collection[int]:
    return (axis,)


def picked(shape: Sizes, axes: Collection[int]) -> Sizes:
    return tuple(size for axis, size in enumerate(shape) if axis in axes)


def reduced(shape: Sizes, axes: Collection[int], keepdims: bool) -> Sizes:
    return tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)
