"""The arithmetic of a grid that is cut into blocks, one for each rank.

A rank's field holds the cells that it owns, with `halo` ghost cells on each side that has a
neighbour. A staggered field is one longer than the grid, and so is each rank's part of it: the last
rank owns that entry, and for any other it is one more ghost.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from .._strides import Dims

Box: TypeAlias = tuple[range, ...]


@dataclass(frozen=True)
class Segment:
    """A rank's part of one axis. `extra` is 1 for a field that is staggered along it, or else 0."""

    start: int
    stop: int
    before: int  # ghost cells
    after: int

    def held(self, extra: int) -> range:
        """In the whole grid's indices, which pass its ends if it is periodic."""
        return range(self.start - self.before, self.stop + self.after + extra)

    def owned(self, extra: int) -> range:
        """In the whole grid's indices."""
        return range(self.start, self.stop + (0 if self.after else extra))

    def sent(self, side: int, extra: int) -> range:
        """What the neighbour on a side needs, in local indices. Side 0 is all that is owned."""
        first, end = self.before, self.before + len(self.owned(extra))
        if side == 0:
            return range(first, end)
        return (
            range(first, first + self.before + extra) if side < 0 else range(end - self.after, end)
        )

    def received(self, side: int, extra: int) -> range:
        own = self.sent(0, extra)
        if side == 0:
            return own
        return range(own.start) if side < 0 else range(own.stop, len(self.held(extra)))

    def rim(self, side: int, extra: int) -> range:
        """Enough to compute what is sent to a side, in any field. Side 0 is everything."""
        cells = len(self.held(0))
        start = max(cells - 3 * self.after, 0) if side > 0 else 0
        return range(start, (min(3 * self.before + 1, cells) if side < 0 else cells) + extra)


@dataclass(frozen=True)
class Split:
    shape: Dims
    ranks: Dims  # along each axis. Ranks are numbered in C's order
    halo: int
    periodic: tuple[bool, ...]

    def segments(self, rank: int) -> list[Segment]:
        axes = zip(self.shape, self.ranks, self._place(rank), self.periodic, strict=True)
        return [
            Segment(
                size * index // count,
                size * (index + 1) // count,
                self.halo * (wraps or index > 0),
                self.halo * (wraps or index < count - 1),
            )
            for size, count, index, wraps in axes
        ]

    def neighbours(self, rank: int) -> Iterator[tuple[Dims, int]]:
        """The side along each axis, and the rank, of each block that touches this one."""
        for sides in filter(any, itertools.product((-1, 0, 1), repeat=len(self.shape))):
            other = 0
            axes = zip(self._place(rank), sides, self.ranks, self.periodic, strict=True)
            for index, side, count, wraps in axes:
                if not (wraps or 0 <= index + side < count):
                    break
                other = other * count + (index + side) % count
            else:
                yield sides, other

    @property
    def is_thick_enough(self) -> bool:
        """Whether every ghost, a staggered field's too, belongs to the nearest neighbour."""
        axes = zip(self.shape, self.ranks, self.periodic, strict=True)
        return all(
            size // count >= self.halo + (not wraps)
            for size, count, wraps in axes
            if wraps or count > 1
        )

    def _place(self, rank: int) -> Dims:
        return tuple(rank // math.prod(self.ranks[a + 1 :]) % n for a, n in enumerate(self.ranks))


def choose_ranks(shape: Dims, count: int, halo: int, periodic: tuple[bool, ...]) -> Dims:
    """The cut with the least surface, of those that are thick enough.

    A cut across the last axis counts double, since its ghosts are scattered through memory.
    """

    def cost(ranks: Dims) -> tuple[bool, float]:
        cuts = [n - (n == 1 or not wraps) for n, wraps in zip(ranks, periodic, strict=True)]
        cuts[-1] *= 2
        surface = sum(cut / size for cut, size in zip(cuts, shape, strict=True))
        return not Split(shape, ranks, halo, periodic).is_thick_enough, round(surface, 12)

    return min(_factorings(count, len(shape)), key=cost)


def _factorings(count: int, axes: int) -> Iterator[Dims]:
    """Those with more ranks along the first axes come first."""
    if axes == 1:
        yield (count,)
        return
    for first in range(count, 0, -1):
        if count % first == 0:
            yield from ((first, *rest) for rest in _factorings(count // first, axes - 1))
