"""An array that offers a backward only what NumPy, PyTorch and JAX share, eager or traced.

docs/authoring/gradients.md lists that. All else is refused: a name may mean other things in
each: NumPy's `var()` divides by n, and PyTorch's by n - 1.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np


class NotPortable(TypeError):
    pass


@dataclass
class _Memory:
    """What an array and its views share."""

    is_callers: bool
    is_changed: bool = False  # by an operator such as +=, which in JAX makes a new array


class PortableArray:
    __slots__ = ("_memory", "_values")

    def __init__(self, values: Any, memory: _Memory) -> None:
        self._values = np.asarray(values)
        self._memory = memory

    @property
    def shape(self) -> tuple[int, ...]:
        return self._values.shape

    @property
    def ndim(self) -> int:
        return self._values.ndim

    @property
    def T(self) -> "PortableArray":
        if self.ndim not in (1, 2):
            raise NotPortable(f".T is for a matrix, and this has {self.ndim} axes; use .swapaxes()")
        return self._view(unwrapped(self).T)

    def reshape(self, *shape: Any) -> "PortableArray":
        return self._view(unwrapped(self).reshape(*shape))

    def swapaxes(self, first: int, second: int, /) -> "PortableArray":
        return self._view(unwrapped(self).swapaxes(first, second))

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator["PortableArray"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> "PortableArray":
        if isinstance(key, list):
            raise NotPortable("JAX takes no list as a whole index; write x[[0, 2], ...]")
        entries = unwrapped(key if isinstance(key, tuple) else (key,))
        if any(isinstance(e, slice) and (e.step or 1) < 0 for e in entries):
            raise NotPortable("PyTorch has no negative steps")
        arrays = [np.asarray(e) for e in entries if isinstance(e, np.ndarray | list | tuple)]
        if any(array.dtype == bool for array in arrays):
            raise NotPortable("a traced array cannot be indexed by a mask; multiply by the mask")
        found = unwrapped(self)[entries]
        if arrays and _ints_move_axes(entries):
            raise NotPortable("PyTorch orders the axes of this index differently; index twice")
        return PortableArray(found, _Memory(is_callers=False)) if arrays else self._view(found)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise NotPortable("JAX's arrays cannot be assigned to")

    def __bool__(self) -> NoReturn:
        raise NotPortable("a traced array has no value to make a Python number or condition of")

    __float__ = __int__ = __index__ = __bool__

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"a backward cannot use .{name}: it has only .shape, .ndim, .reshape(), .swapaxes(), "
            ".T, operators, indexing and ops, which are the same in NumPy, PyTorch and JAX"
        )

    def _view(self, values: Any) -> "PortableArray":
        return PortableArray(values, self._memory)


def _ints_move_axes(entries: tuple[Any, ...]) -> bool:
    """To NumPy an int beside an index array is another, and those that lie apart come first."""
    kept = [e for e in entries if not isinstance(e, int)]
    return _lie_apart(entries) and not _lie_apart(kept) and not _is_fancy(kept[0])


def _is_fancy(entry: Any) -> bool:
    return not (entry is None or entry is ... or isinstance(entry, slice))


def _lie_apart(entries: Any) -> bool:
    places = [place for place, entry in enumerate(entries) if _is_fancy(entry)]
    return places[-1] - places[0] >= len(places)


def wrapped(value: Any, *, is_callers: bool) -> Any:
    """With a PortableArray for each of NumPy's arrays, in a tuple too."""
    if isinstance(value, tuple):
        return tuple(wrapped(entry, is_callers=is_callers) for entry in value)
    return PortableArray(value, _Memory(is_callers)) if isinstance(value, np.ndarray) else value


def unwrapped(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(unwrapped, value))
    if not isinstance(value, PortableArray):
        return value
    if value._memory.is_changed:
        raise NotPortable("an operator such as += has changed this array too, except in JAX")
    return value._values


def _operator(name: str, *, is_reflected: bool = False) -> Callable[..., PortableArray]:
    def apply(*operands: Any) -> PortableArray:
        if not all(isinstance(operand, PortableArray | int | float) for operand in operands):
            raise NotPortable("an operator takes arrays and Python's numbers")
        values = unwrapped(operands[::-1] if is_reflected else operands)
        if name == "sub" and any(np.asarray(value).dtype == bool for value in values):
            raise NotPortable("PyTorch does not subtract with a mask; use ~mask, or 1.0 * mask")
        return PortableArray(getattr(operator, f"__{name}__")(*values), _Memory(is_callers=False))

    return apply


def _in_place(name: str) -> Callable[[PortableArray, Any], PortableArray]:
    def apply(array: PortableArray, other: Any) -> PortableArray:
        if array._memory.is_callers:
            raise NotPortable("an operator such as += would change an array of the caller's")
        result = _operator(name)(array, other)
        if (result.shape, result._values.dtype) != (array.shape, array._values.dtype):
            raise NotPortable("an operator such as += cannot change an array's shape or dtype")
        array._memory.is_changed = True
        return result

    return apply


for _name in ("neg", "pos", "abs", "invert", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(PortableArray, f"__{_name}__", _operator(_name))
for _name in (
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "and",
    "or",
    "xor",
):
    setattr(PortableArray, f"__{_name}__", _operator(_name))
    setattr(PortableArray, f"__r{_name}__", _operator(_name, is_reflected=True))
    if _name != "matmul":  # whose @= makes a new array in PyTorch too
        setattr(PortableArray, f"__i{_name}__", _in_place(_name))
