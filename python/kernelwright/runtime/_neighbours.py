"""Memory in which the ops on pairs of atoms keep their neighbour list between calls."""

import operator

import numpy as np

from . import _core
from ._array import Array
from ._memory import empty


def _count(value: int, name: str) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"neighbour_list: {name} must be an int, not {value!r}") from None
    if count < 0:
        raise ValueError(f"neighbour_list: {name} cannot be negative, and is {count}")
    if count >> 56:
        raise ValueError(f"neighbour_list: {name} is {count}, and the list's size overflows")
    return count


def neighbour_list(
    atoms: int, capacity: int, exclusions: int = 0, device: str | None = None
) -> Array:
    """An empty list with room for at least `capacity` neighbours of each atom.

    An op that gets it as `neighbours` fills it, and does so again when atoms have moved too far.
    Element 0 counts those builds. Element 1 counts the atoms that had too many neighbours at the
    last one: their forces are still right, but take longer.
    """
    atoms, capacity = _count(atoms, "atoms"), _count(capacity, "capacity")
    exclusions = _count(exclusions, "exclusions")
    header_words, words = _core.neighbour_list_size(atoms, capacity, exclusions)
    made, header = empty(words, "int32", device), np.zeros(header_words, np.int32)
    _core.transfer(made[:header_words], header.ctypes.data, True)
    return made
