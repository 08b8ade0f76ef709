"""An op's results from its arguments' shapes alone, which may be symbolic."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core, _sizes
from ._sizes import Sizes


class Spec(NamedTuple):
    """An array without its data. Strides are in elements."""

    shape: Sizes
    strides: Sizes
    dtype: str


class Parameter(NamedTuple):
    name: str
    kind: str
    optional: bool
    or_number: bool
    written: bool
    element: str
    terms: list[str]


class Padding(NamedTuple):
    before: Sizes
    after: Sizes


class Backward(NamedTuple):
    function: Callable[..., Any]
    takes: tuple[str, ...]  # by name, after the package and the results' gradient
    calls: tuple[str, ...]  # the ops


class Overload(NamedTuple):
    dtypes: list[str]  # of T
    elements: dict[str, str]  # the types that it gives to arrays
    needs: list[str]  # the inputs that tell it from the others


class Rule(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    follows: list[str]
    in_place: bool
    space: str | None
    shapes: Callable[..., list[Sizes]]
    backward: Backward | None
    dtype: str  # T, if no argument decides it
    overloads: tuple[Overload, ...]

    def _resolve(self, given: Mapping[str, Any]) -> tuple[dict[str, Any], list[Sizes]]:
        """The named sizes, and the results' shapes."""
        first = next(p for p in self.parameters if isinstance(given[p.name], Spec))
        bound = _bind(self.parameters, given)
        rank = len(_sizes.join(*(bound.get(term.lstrip("*"), 1) for term in first.terms)))
        space = len(bound[self.space]) if self.space else 0
        plain = (_plain(p, given[p.name], rank, space) for p in self.parameters)
        return bound, self.shapes(bound, *plain)

    def _by_name(self, arguments: Sequence[Any]) -> dict[str, Any]:
        return {p.name: value for p, value in zip(self.parameters, arguments, strict=True)}

    def with_tuples(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        """The arguments, with tuples for the ranges and NumPy arrays that list axes or sizes."""
        return tuple(
            _as_tuples(value) if p.kind in ("axes", "per_axis", "padding") else value
            for p, value in zip(self.parameters, arguments, strict=True)
        )

    def sizes(self, arguments: Sequence[Any]) -> dict[str, Any]:
        """The named sizes of a call whose arrays are given as Specs."""
        return self._resolve(self._by_name(arguments))[0]

    def result_shapes(self, arguments: Sequence[Any]) -> list[Sizes]:
        """Its results' shapes, for sizes of which not enough is known to work out strides."""
        return self._resolve(self._by_name(arguments))[1]

    def trace(self, arguments: Sequence[Any]) -> list[Spec]:
        """The results of such a call."""
        given = self._by_name(arguments)
        shapes = self._resolve(given)[1]
        arrays = [p for p in self.parameters if isinstance(given[p.name], Spec)]
        named = {p.name: given[p.name] for p in self.parameters if p.kind == "dtype"}
        typed = [given[p.name].dtype for p in arrays if p.element == "T"]
        dtype = (*typed, *named.values(), self.dtype)[0]
        named |= {"T": dtype, "acc": _core.acc_name(dtype)}

        def dtype_of(element: str) -> str:
            return _core.dtype_name(named.get(element, element))

        elements = {result.name: result.element for result in self.results}
        for dtypes, own, needs in reversed(self.overloads):
            if dtype_of("T") in dtypes and all(
                getattr(given[name], "dtype", None) == dtype_of(own[name]) for name in needs
            ):
                elements = {r.name: own.get(r.name, r.element) for r in self.results}
        leaders = [given[name] for name in self.follows if isinstance(given[name], Spec)]
        by_rank = len(self.follows) == 1 and not self.in_place
        return [
            Spec(
                shape,
                _dense_strides(shape, _order(shape, leaders, by_rank)),
                dtype_of(elements[result.name]),
            )
            for result, shape in zip(self.results, shapes, strict=True)
        ]


def rules() -> dict[str, Rule]:
    """Each op's rule, by its name."""
    found: dict[str, Rule] = importlib.import_module(f"{__name__.rsplit('.', 2)[0]}._rules").RULES
    return found


def _as_tuples(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    is_list = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    return tuple(map(_as_tuples, value)) if is_list else value


def _bind(parameters: Sequence[Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """The signature's named sizes. That the arrays agree on them is checked when the op runs."""
    bound: dict[str, Any] = {}
    absent: dict[str, Any] = {}
    for parameter in parameters:
        array = given[parameter.name]
        rest = array.shape if isinstance(array, Spec) else None
        for place, term in enumerate(parameter.terms):
            name, is_run = term.lstrip("*"), term[0] in "*."
            if rest is None:
                absent[name] = () if is_run else 0
                continue
            length = len(rest) - (len(parameter.terms) - place - 1) if is_run else 1
            _sizes.require(0 <= length <= len(rest), f"{parameter.name} has too few axes")
            sizes, rest = rest[:length], rest[length:]
            if name == "...":
                bound[name] = _sizes.broadcast(bound.get(name, ()), sizes)
            else:
                bound.setdefault(name, sizes if is_run else sizes[0])
    return absent | bound


def _plain(parameter: Parameter, value: Any, rank: int, space: int) -> Any:
    """An argument in the form that shape expressions take."""
    entries = tuple(value) if isinstance(value, list | tuple) else None
    if parameter.kind == "array":
        return value.shape if isinstance(value, Spec) else None
    if parameter.kind == "axis":
        return value % max(rank, 1)
    if parameter.kind == "axes":
        listed = range(rank) if value is None else (value,) if entries is None else entries
        return [axis % max(rank, 1) for axis in listed]
    if parameter.kind == "per_axis" and value is not None:
        return entries or (value,) * space
    if parameter.kind == "padding":
        pairs = [e if isinstance(e, list | tuple) else (e, e) for e in entries or (value,) * space]
        return Padding(tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs))
    return value


def _order(shape: Sizes, leaders: Sequence[Spec], by_rank: bool) -> list[int]:
    """The axes from the slowest to the fastest."""
    order = list(range(len(shape)))
    for leader in leaders:
        fits = len(leader.shape) == len(shape) if by_rank else leader.shape == shape
        long = [axis for axis in order if fits and not _sizes.is_short(leader.shape[axis])]
        if fits and all(leader.strides[axis] != 0 for axis in long):
            by_stride = iter(sorted(long, key=lambda axis: -abs(leader.strides[axis])))
            return [next(by_stride) if axis in long else axis for axis in order]
    return order


def _dense_strides(shape: Sizes, order: Sequence[int]) -> Sizes:
    strides, count = [1] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = count
        count = count if _sizes.is_short(shape[axis]) else count * shape[axis]
    return tuple(strides)
