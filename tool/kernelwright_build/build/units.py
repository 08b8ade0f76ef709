"""Divides ops into the units that a backend's compiler is given."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..backends import BACKENDS, Backend
from ..declare.dtypes import FLOATS
from ..declare.parameters import Kind
from ..library import Op

# Neighbours differ in width, so any two of them make a narrow type and a wide one.
_TURNS = (FLOATS[0], FLOATS[2], FLOATS[1], FLOATS[3])


def units(ops: Sequence[Op], backend: Backend, *, sample: bool = False) -> dict[str, Op]:
    """What each unit holds, by its name: an op's, or OP.DTYPE. The slowest to compile are first.

    A sample has the same units, with less in them.
    """
    served = [op for op in ops if op.dtypes(backend)]
    kept = {op.name: op for op in (covering_sample(ops, backend) if sample else served)}
    found = {}
    for op in sorted(served, key=lambda op: not op.is_heavy(backend)):
        if backend.splits and op.is_heavy(backend) and not op.declaration.of_kind(Kind.dtype):
            for dtype in op.dtypes(backend):
                selected = (dtype,) if dtype in kept[op.name].selected else ()
                found[f"{op.name}.{dtype.name}"] = replace(op, selected=selected)
        else:
            found[op.name] = kept[op.name]
    return found


def skeleton_name(op: Op, backend: Backend) -> str:
    """Native code is its own skeleton."""
    skeleton = op.implementations[backend.name].skeleton
    return f"{skeleton.name}.j2" if skeleton else op.name


def covering_sample(ops: Sequence[Op], backend: Backend) -> list[Op]:
    """The backend's ops, each with so few dtypes selected that a skeleton's ops just have them all.

    They take turns, from a start that differs between backends. An op that is heavy, or converts,
    has at least two.
    """
    served = [op for op in ops if op.dtypes(backend)]
    skeletons = [skeleton_name(op, backend) for op in served]
    taken: Counter[str] = Counter()
    sample = []
    for op, skeleton in zip(served, skeletons, strict=True):
        dtypes = [dtype for dtype in _TURNS if dtype in op.dtypes(backend)]
        converts = bool(op.declaration.of_kind(Kind.dtype))
        share = max(-(-len(dtypes) // skeletons.count(skeleton)), 2 * op.is_heavy(backend))
        first = list(BACKENDS).index(backend.name) * share + taken[skeleton]
        count = max(share, 2 * converts)
        taken[skeleton] += count
        chosen = {dtypes[(first + i) % len(dtypes)] for i in range(count)}
        sample.append(replace(op, selected=tuple(d for d in FLOATS if d in chosen)))
    return sample
