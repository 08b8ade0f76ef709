"""One field's halos on their way: packed, perhaps staged on the host, sent, and unpacked."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI

from .. import _core
from .._array import Array
from .._memory import empty
from .._strides import Dims
from . import _boxes, _job
from ._split import Box, Split

_TAGS_PER_FIELD = 27  # one for each side, edge and corner


class _Parcel(NamedTuple):
    """A box of a field, and its place in a buffer."""

    box: Box
    packed: Array
    message: MPI.buffer
    rank: int
    tag: int


class _Buffer:
    """Parcels that lie end to end, so that one transfer stages them all."""

    def __init__(
        self, routes: Iterable[tuple[Box, int, int]], dtype: str, device: str, gpu_aware: bool
    ) -> None:
        routes = list(routes)
        counts = [math.prod(map(len, box)) for box, _, _ in routes]
        self._packed = empty(sum(counts), dtype, device)
        size = self._packed._layout.itemsize
        is_remote = _core.host_address(self._packed) is None
        self._staged = np.empty(sum(counts), f"u{size}") if is_remote and not gpu_aware else None
        memory: Any = self._packed if is_remote else self._packed._bits()
        address = MPI.buffer(memory if self._staged is None else self._staged).address
        self.parcels: list[_Parcel] = []
        start = 0
        for (box, rank, tag), count in zip(routes, counts, strict=True):
            packed = self._packed[start : start + count].reshape(tuple(map(len, box)))
            message = MPI.buffer.fromaddress(address + start * size, count * size)
            self.parcels.append(_Parcel(box, packed, message, rank, tag))
            start += count

    def stage(self, *, to_device: bool) -> None:
        if self._staged is not None and self._staged.size:
            _core.transfer(self._packed, self._staged.ctypes.data, to_device)


class Halos:
    """For the fields of one dtype and staggering that come at one place in a call."""

    def __init__(
        self, split: Split, extras: Dims, dtype: str, place: int, device: str, gpu_aware: bool
    ) -> None:
        segments = split.segments(_job.rank)

        def sent(sides: Dims) -> Box:
            return tuple(s.sent(*own) for s, *own in zip(segments, sides, extras, strict=True))

        def ghosts(sides: Dims) -> Box:
            return tuple(s.received(*own) for s, *own in zip(segments, sides, extras, strict=True))

        def tag(sides: Dims) -> int:
            side = sum((s + 1) * 3**axis for axis, s in enumerate(sides))
            return _job.FIRST_HALO + place * _TAGS_PER_FIELD + side

        def opposite(sides: Dims) -> Dims:
            return tuple(-side for side in sides)

        neighbours = dict(split.neighbours(_job.rank))
        others = {sides: rank for sides, rank in neighbours.items() if rank != _job.rank}
        self._wraps = [(ghosts(s), sent(opposite(s))) for s in neighbours if s not in others]
        outgoing = ((sent(s), rank, tag(s)) for s, rank in others.items())
        # In the order in which they are sent, since a neighbour has this rank on the opposite side.
        incoming = ((ghosts(s), rank, tag(opposite(s))) for s, rank in reversed(others.items()))
        self._out = _Buffer(outgoing, dtype, device, gpu_aware)
        self._in = _Buffer(incoming, dtype, device, gpu_aware)
        self._rims = list(map(rim_of, others))

    def pack(self, field: Array, rim: Dims | None = None) -> None:
        """What goes out, or the part of it that lies in one rim."""
        for parcel, own_rim in zip(self._out.parcels, self._rims, strict=True):
            if rim in (None, own_rim):
                _boxes.copy(parcel.packed, _boxes.view(field, parcel.box))

    def post(self) -> list[_job.Message]:
        """Starts the messages. The device must have finished packing, and the last unpacking."""
        self._out.stage(to_device=False)
        messages = [_job.receive(p.message, p.rank, p.tag) for p in self._in.parcels]
        messages += [_job.send(p.message, p.rank, p.tag) for p in self._out.parcels]
        return [piece for message in messages for piece in message]

    def unpack(self, field: Array) -> None:
        self._in.stage(to_device=True)
        for parcel in self._in.parcels:
            _boxes.copy(_boxes.view(field, parcel.box), parcel.packed)
        for ghosts, own in self._wraps:
            _boxes.copy(_boxes.view(field, ghosts), _boxes.view(field, own))


def rim_of(sides: Dims) -> Dims:
    """The face whose rim holds what goes to a side, an edge or a corner: the first it is on."""
    first = next(axis for axis, side in enumerate(sides) if side)
    return tuple(side * (axis == first) for axis, side in enumerate(sides))
