"""What stencil.j2 and its plan know of an op: how far it reads, and tiles that hold that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .declaration import Declaration
from .errors import AuthorError
from .neighbours import Offset, StencilBody, Tap, read_stencil_body
from .parameters import Kind
from .source_map import strip_marks

# The skeleton's own axes are planes, rows and columns. These are the ones that each rank has.
_PLACES = {1: (2,), 2: (0, 2), 3: (0, 1, 2)}
_SHARED_BYTES = 32 * 1024  # Metal's
# In stencil/plan.h, an axis is periodic never, always, or as the flag with a number says.
_NEVER, _ALWAYS = -1, -2


class Reach(NamedTuple):
    """How far the body reads one field: the arguments of Reach in stencil/windows.h."""

    first: int  # planes, of all its taps
    last: int
    near_first: int  # planes, of the taps in another row or column
    near_last: int
    up: int  # rows
    down: int
    left: int  # columns
    right: int

    @property
    def is_shared(self) -> bool:
        return any((self.up, self.down, self.left, self.right))


class Patch(NamedTuple):
    """What a GPU thread computes in one step: the last arguments of Patch in stencil/windows.h."""

    planes: int
    rows: int
    threads: int  # the most in a block
    ring: int  # the most packs round a tile


class Line(NamedTuple):
    """The columns that the body reads in one row of a field. The CPU reads whole lines."""

    field: str
    plane: int
    row: int
    first: int
    last: int


@dataclass(frozen=True)
class Stencil:
    body: StencilBody
    places: tuple[int, ...]  # the skeleton's axis for each of the op's
    periodic: list[int]  # for each of the skeleton's axes
    reaches: dict[str, Reach]  # of the inputs that the body reads

    def spread(self, offset: Offset) -> Offset:
        """An offset along the skeleton's three axes."""
        return _spread(self.places, offset, 0)

    @property
    def halo(self) -> tuple[int, ...]:
        """The rows and columns round a tile: up, down, left and right."""
        return tuple(
            max((r[side] for r in self.reaches.values()), default=0) for side in range(4, 8)
        )

    @property
    def may_wrap(self) -> int:
        """A bit for each of the skeleton's axes that some call may make periodic."""
        return sum(1 << axis for axis, flag in enumerate(self.periodic) if flag != _NEVER)

    @property
    def warm_up(self) -> int:
        """The planes that pass through shared memory before a march's first result."""
        return max((r.near_last - r.near_first for r in self.reaches.values()), default=0)

    @cached_property
    def lines(self) -> list[Line]:
        columns: dict[tuple[str, int, int], list[int]] = {}
        for tap in self.body.taps:
            plane, row, column = self.spread(tap.offset)
            columns.setdefault((tap.field, plane, row), []).append(column)
        return [Line(*place, min(read), max(read)) for place, read in columns.items()]

    def in_line(self, tap: Tap) -> tuple[int, int]:
        """Which of `lines` has a tap, and how far along it."""
        plane, row, column = self.spread(tap.offset)
        index = [line[:3] for line in self.lines].index((tap.field, plane, row))
        return index, column - self.lines[index].first

    @property
    def patches(self) -> dict[str, Patch]:
        """For each GPU kernel. They serve every dtype, so they allow for the widest."""
        rank, is_wide = len(self.places), max(self.halo) > 1
        vectors = {1: (1, 1), 2: (2, 1), 3: (1, 1)}[rank]
        singles = {1: (1, 1), 2: (4, 1), 3: (1, 2 if is_wide or len(self.reaches) > 2 else 4)}[rank]
        return {
            "aligned": self._fit(*vectors, across=16 if is_wide else 64, columns=2),
            "ragged": self._fit(*singles, across=32 if is_wide else 64, columns=1),
            "strided": self._fit(1, 1, across=16, columns=1),
        }

    @property
    def plan_constants(self) -> list[int]:
        """The fields of StencilFacts in stencil/plan.h."""
        patches = (number for patch in self.patches.values() for number in patch)
        steps = [step for tap in self.body.taps for step in tap.offset]
        radius = max(map(abs, [0, *steps, *(limit.step for limit in self.body.limits)]))
        return [radius, *self.periodic, *self.halo, self.warm_up, *patches]

    def _fit(self, planes: int, rows: int, across: int, columns: int) -> Patch:
        """The largest patch whose tiles fit in shared memory, with room for one `across` wide."""
        up, down, left, right = self.halo
        sides = -(-left // columns) + -(-right // columns)
        shared = sum(reach.is_shared for reach in self.reaches.values())
        for p, r, threads, width in _ever_smaller(planes, rows, across):
            height = threads // width * r if len(self.places) == 3 else 1
            ring = (up + down) * (width + sides) + height * sides
            if shared * p * (threads * r + ring) * columns * 8 <= _SHARED_BYTES:
                return Patch(p, r, threads, ring)
        raise AuthorError(
            f"the neighbours of {shared} fields do not fit in shared memory; use two ops"
        )


def _ever_smaller(planes: int, rows: int, across: int) -> Iterator[tuple[int, int, int, int]]:
    yield planes, rows, 256, across
    yield from ((1, 1, 256, 16), (1, 1, 128, 16), (1, 1, 64, 8), (1, 1, 16, 4))


def stage_stencil(op: Declaration, periodic: str, functions: str, body: str) -> Stencil:
    """From the rendered text of the template's blocks."""
    places = _PLACES[len(op.inputs[0].pattern.terms)]
    read = read_stencil_body(op, body, functions)
    offsets: dict[str, list[Offset]] = {}
    for tap in read.taps:
        offsets.setdefault(tap.field, []).append(_spread(places, tap.offset, 0))
    edges = _spread(places, _read_periodic(op, strip_marks(periodic), len(places)), _NEVER)
    return Stencil(read, places, list(edges), {k: _reach(v) for k, v in offsets.items()})


def _spread(places: Sequence[int], values: Sequence[int], otherwise: int) -> tuple[int, ...]:
    return tuple(values[places.index(axis)] if axis in places else otherwise for axis in range(3))


def _reach(offsets: list[Offset]) -> Reach:
    planes, rows, columns = zip(*offsets, strict=True)
    near = [plane for plane, row, column in offsets if row or column] or [0]
    sides = (-min(*rows, 0), max(*rows, 0), -min(*columns, 0), max(*columns, 0))
    return Reach(min(planes), max(planes), min(near), max(near), *sides)


def _read_periodic(op: Declaration, text: str, rank: int) -> list[int]:
    codes = {"false": _NEVER, "true": _ALWAYS}
    codes |= {flag.name: op.parameters.index(flag) for flag in op.of_kind(Kind.flag)}
    words = [word.strip() for word in text.split(",")]
    if len(words) not in (1, rank) or any(word not in codes for word in words):
        raise AuthorError(
            "periodic is true, false or a bool parameter: one for all axes, or one for each"
        )
    return [codes[word] for word in words] * (rank // len(words))
