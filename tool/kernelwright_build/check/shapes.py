"""Works out the shapes of a case's arrays, and whether the op accepts it."""

import math
from dataclasses import dataclass
from functools import cache
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np

from ..declare.declaration import Declaration
from ..declare.expressions import Expression
from ..declare.indices import Lengths, Offsets
from ..declare.parameters import Kind, Parameter
from ..declare.signature import BROADCAST
from .case import Case, Operand
from .views import Shape


@dataclass(frozen=True)
class Shapes:
    inputs: dict[str, Shape]  # those that are given as arrays
    results: list[Shape]
    sizes: dict[str, int | Shape]  # by name, the derived ones too
    limits: dict[str, int]  # the size of each described integer array

    @property
    def largest(self) -> int:
        return max(map(math.prod, (*self.inputs.values(), *self.results)))


def resolve(op: Declaration, case: Case) -> Shapes | None:
    """The shapes in a case, or None where the op must refuse it."""
    inputs = {p.name: _shape(p, case) for p in op.inputs if p.name in case.operands}
    if any(inputs[name] != np.shape(array) for name, array in sample_arrays(op, case).items()):
        return None
    needed = [p for p in op.inputs if case.overload and op.overloads[case.overload - 1].needs(p)]
    if any(p.name not in inputs for p in needed):
        return None
    typed = [p.name in inputs for p in op.inputs if p.pattern.element == "T"]
    if typed and not any(typed) and len(op.dtypes) > 1:
        return None
    try:
        names = _names(op, case, inputs)
        with np.errstate(divide="raise"):
            for name, expression in op.derived.items():
                names["_bound"][name] = _evaluate(expression, names)
            if not all(_evaluate(requirement.test, names) for requirement in op.requirements):
                return None
            results = [tuple(map(int, _evaluate(shape, names))) for shape in op.shapes]
            limits = {name: int(_evaluate(size, names)) for name, (_, size) in op.indices.items()}
    except (ValueError, IndexError, FloatingPointError):
        return None
    if any(size < 0 for shape in (*inputs.values(), *results) for size in shape):
        return None
    if not all(_can_be_drawn(op, case, p, inputs[p.name], limits) for p in indices(op, case)):
        return None
    sizes: dict[str, int | Shape] = {
        name: tuple(map(int, size)) if op.symbols[name] else int(size)
        for name, size in names["_bound"].items()
    }
    return Shapes(inputs, results, sizes, limits)


def _can_be_drawn(
    op: Declaration, case: Case, index: Parameter, shape: Shape, limits: dict[str, int]
) -> bool:
    count = math.prod(shape)
    if index.name not in op.indices:
        return not count or index.is_counter or index_limit(op, case, index) > 0
    kind, size = op.indices[index.name][0], limits[index.name]
    repeats = case.operands[index.name].view == "repeated"
    if isinstance(kind, Lengths):
        return not count or size >= kind.least
    if isinstance(kind, Offsets):
        has_room = (shape or (1,))[-1] > (size > 0) and not repeats
        return size >= 0 and (has_room or not kind.closed)
    return not count or (count <= size and not repeats if kind.distinct else size > 0)


def sample_arrays(op: Declaration, case: Case) -> dict[str, Any]:
    """The arrays whose values are not drawn, but stand in one of the declaration's samples."""
    sample = {} if case.sample is None else op.samples[case.sample]
    return {name: sample[name] for name in case.operands if name in sample}


def indices(op: Declaration, case: Case) -> list[Parameter]:
    """The integer arrays that a case gives."""
    return [p for p in op.inputs if p.name in case.operands and p.holds_integers]


def index_limit(op: Declaration, case: Case, index: Parameter) -> int:
    """A size that an index array's values stay below.

    A signature does not say which axis is indexed. It is seldom one of the index array's own, and
    is most likely one that no result has; of those that remain, the shortest is safe.
    """

    def sizes_in(operands: list[Parameter]) -> set[str]:
        return {term.text for p in operands for term in p.pattern.terms if term.text in case.sizes}

    every = sizes_in([p for p in op.inputs if p not in indices(op, case) and not p.is_cache])
    others = every - sizes_in([index])
    names = others - sizes_in(list(op.results)) or others or every
    # The sizes of other index arrays, and of their companions, are no more than a further limit.
    tables = sizes_in([p for p in op.inputs if p.holds_integers])
    if names <= tables:
        given = sizes_in([p for p in op.inputs if p.name in case.operands])
        names = (names & given) | (others - tables) or names
    return min((int(n) for name in names for n in np.ravel(case.sizes[name])), default=1)


def _run(operand: Operand, sizes: Shape) -> Shape:
    """What an array has of the sizes that "..." stands for."""
    kept = {"row": sizes[-1:], "column": (*sizes[:-1], 1)[: len(sizes)], "scalar": ()}
    return kept[operand.broadcast] if operand.broadcast else sizes


def _shape(parameter: Parameter, case: Case) -> Shape:
    shape: list[int] = []
    for term in parameter.pattern.terms:
        size = case.sizes[term.text] if term.is_name else int(term.text)
        if isinstance(size, int):
            shape.append(size)
        else:
            shape += _run(case.operands[parameter.name], size) if term.text == BROADCAST else size
    return tuple(shape)


def _names(op: Declaration, case: Case, inputs: dict[str, Shape]) -> dict[str, Any]:
    """What the names in shape expressions stand for."""
    bound: dict[str, Any] = dict(case.sizes)
    if BROADCAST in bound:
        spread = [p for p in op.inputs if any(t.text == BROADCAST for t in p.pattern.terms)]
        runs = [_run(case.operands[p.name], bound[BROADCAST]) for p in spread if p.name in inputs]
        bound[BROADCAST] = np.broadcast_shapes(*runs)
    rank = len(inputs.get(op.inputs[0].name, ()))
    names: dict[str, Any] = {"_sizes": _SIZES, "_bound": bound}
    for p in op.parameters:
        value = case.arguments.get(p.name, p.default)
        if p.kind is Kind.array:
            value = inputs.get(p.name)
        elif p.kind in (Kind.axis, Kind.axes):
            _axes(value, rank)
        elif p.kind in (Kind.per_axis, Kind.padding) and value is not None:
            count = len(bound[op.space or ""])
            value = [value] * count if isinstance(value, int) else list(value)
            if len(value) != count:
                raise ValueError(f"{p.name} needs one entry for each axis")
            if p.kind is Kind.padding:
                pairs = np.array([np.broadcast_to(entry, 2) for entry in value], int).reshape(-1, 2)
                value = SimpleNamespace(before=pairs[:, 0], after=pairs[:, 1])
        names[p.name] = value
    return names


def _evaluate(expression: Expression, names: dict[str, Any]) -> Any:
    return eval(_compiled(expression.python), dict(names))


@cache
def _compiled(python: str) -> CodeType:
    return compile(python, "<expression>", "eval")


def _axes(axes: Any, rank: int) -> list[int]:
    chosen = [range(rank)[a] for a in (range(rank) if axes is None else np.ravel(axes))]
    if len(set(chosen)) != len(chosen):
        raise ValueError("an axis is repeated")
    return chosen


def _reduced(sizes: Shape, axes: Any, keep: int) -> list[int]:
    gone = _axes(axes, len(sizes))
    return [1 if axis in gone else n for axis, n in enumerate(sizes) if keep or axis not in gone]


# The functions of shape expressions. Written apart from the package's own, they check its shapes.
_SIZES = SimpleNamespace(
    add=np.add,
    subtract=np.subtract,
    multiply=np.multiply,
    floor_divide=np.floor_divide,
    modulo=np.mod,
    equal=np.equal,
    not_equal=np.not_equal,
    less=np.less,
    less_equal=np.less_equal,
    minimum=np.minimum,
    maximum=np.maximum,
    length=len,
    product=math.prod,
    all_of=all,
    broadcast=lambda a, b: np.broadcast_shapes(tuple(map(int, a)), tuple(map(int, b))),
    picked=lambda sizes, axes: [sizes[axis] for axis in _axes(axes, len(sizes))],
    reduced=_reduced,
    one_axis=int,
    join=lambda *parts: [size for part in parts for size in np.ravel(part)],
    between=lambda sizes, start, stop: sizes[int(start) : int(stop)],
    item=lambda sizes, index: sizes[int(index)],
)
