"""Runs the reference in f64, and says which results its error bound admits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ..declare.declaration import Declaration
from ..declare.dtypes import Element, dtype_named
from ..declare.parameters import Kind, Parameter
from ..declare.references import Scaled
from ..declare.signature import INDEX
from ..render.instance import Instance, instances
from .difference import Fault
from .numbers import bits, holds_floats, numpy_dtype, rounded, widened

_NUDGES = 4  # of the inputs, in random directions: enough that they do not all cancel
_MOST_SCALE = 1000  # a kernel may add an input and take it off again, which no nudge would show


@dataclass(frozen=True)
class Expectation:
    """What one output must hold."""

    name: str
    element: Element
    exact: NDArray[Any]
    allowed: NDArray[Any] | None  # None where only the rounded value's own bits will do
    counts: NDArray[np.bool_] | np.bool_ = np.True_  # the elements that are compared

    def fault_in(self, got: NDArray[Any]) -> Fault | None:
        if got.shape != self.exact.shape or got.dtype != numpy_dtype(self.element):
            return Fault(
                f"{self.name} is {got.dtype}{list(got.shape)}, "
                f"where the reference gives {self.element.numpy}{list(self.exact.shape)}"
            )
        wide, nearest = widened(got), rounded(self.exact, self.element)
        if self.allowed is None:
            right = bits(got) == bits(nearest)
        else:
            # Rounding keeps order, so these are the ends of what the bound and one rounding reach.
            with np.errstate(all="ignore"):
                low = widened(rounded(self.exact - self.allowed, self.element))
                high = widened(rounded(self.exact + self.allowed, self.element))
            right = (low <= wide) & (wide <= high)
        wrong = ~(right | (np.isnan(wide) & np.isnan(widened(nearest)))) & self.counts
        if not wrong.any():
            return None
        index = tuple(map(int, np.unravel_index(np.argmax(wrong), wrong.shape)))
        return Fault(
            f"{self.name} differs from the reference in {wrong.sum()} of {wrong.size} elements",
            index,
            wide[index].item(),
            self.exact[index].item(),
            0.0 if self.allowed is None else self.allowed[index].item(),
        )


def instance_of(op: Declaration, dtype: Element, arguments: Mapping[str, Any]) -> Instance:
    """The first that the arrays' dtypes fit, or else the one with no overload."""
    chosen = [dtype_named(arguments.get(p.name, p.default)) for p in op.of_kind(Kind.dtype)]
    every = instances(op, [dtype], chosen) if op.overloads else []

    def fits(instance: Instance, p: Parameter) -> bool:
        if isinstance(array := arguments.get(p.name), np.ndarray):
            return array.dtype in map(numpy_dtype, instance.elements(p))
        return not (instance.overload and instance.overload.needs(p))

    fitting = (own for own in every if all(fits(own, p) for p in op.inputs))
    return next(fitting, Instance(dtype, chosen[0] if op.converts else None))


def expect(op: Declaration, dtype: Element, arguments: Mapping[str, Any]) -> list[Expectation]:
    """One for each of `op.outputs`, given a call's arguments by name, with NumPy's arrays."""
    instance, bound, acc = instance_of(op, dtype, arguments), op.error, dtype.real
    updated, returned = _call(op.reference, op, dtype, arguments)
    exacts = _outputs(op, updated, returned)
    scale = _call(bound.scale, op, dtype, arguments)[1] if bound.scale else 1
    scale = returned.scale if isinstance(returned, Scaled) and not bound.scale else scale
    narrowed = _call(bound.narrowed, op, dtype, arguments)[1] if bound.narrowed else 0
    each = [x if isinstance(x, tuple) else (x,) * len(op.outputs) for x in (scale, narrowed)]
    same_bits = op.fidelity == "exact" and not (bound.relative or bound.absolute)

    def expectation(output: Parameter, values: Any, scale: Any, narrowed: Any) -> Expectation:
        element = instance.element(output)
        exact = widened(np.asarray(values))
        # The bound applies to an integer only if the reference leaves it to be truncated.
        if same_bits or element.is_bool or (element.is_integer and _is_whole(exact)):
            return Expectation(output.name, element, exact, None)
        exact = exact.astype(np.float64)
        with np.errstate(all="ignore"):
            # Below the smallest normal number the spacing of acc stops shrinking.
            allowed = acc.epsilon * bound.relative * np.fmax(np.abs(exact), 2.0**acc.min_exponent)
            if bound.absolute:
                allowed = allowed + acc.epsilon * bound.absolute * np.fmax(np.abs(scale), 0)
            if dtype.is_float:
                allowed = allowed + dtype.epsilon / 2 * np.fmax(narrowed, 0)
        return Expectation(output.name, element, exact, np.where(np.isfinite(exact), allowed, 0))

    return [expectation(*entry) for entry in zip(op.outputs, exacts, *each, strict=True)]


def _is_whole(values: NDArray[Any]) -> bool:
    return not holds_floats(values) or not (values[np.isfinite(values)] % 1).any()


def expect_extreme(
    op: Declaration, dtype: Element, arguments: Mapping[str, Any]
) -> list[Expectation]:
    """The same for extreme values, where only finite results count, and the bound is wider.

    It grows by as much as the reference moves when the inputs do by the bound's own roundings, and
    its scale by the largest input, up to a limit. Raises FloatingPointError if the reference
    overflows, since then even its finite results may be wrong.
    """
    _call(op.reference, op, dtype, arguments, overflow="raise")
    floats = {
        p.name: widened(arguments[p.name])
        for p in op.inputs
        if isinstance(arguments.get(p.name), np.ndarray) and holds_floats(arguments[p.name])
    }
    step = dtype.real.epsilon * (op.error.relative + op.error.absolute)
    largest = min(max(np.abs(v).max(initial=0) for v in floats.values()), _MOST_SCALE)
    random = np.random.default_rng(0)

    def nudged() -> list[Any]:
        moved = {
            k: np.asarray(v * (1 + step * random.normal(size=v.shape))) for k, v in floats.items()
        }
        return _outputs(op, *_call(op.reference, op, dtype, {**arguments, **moved}))

    def widen(usual: Expectation, *others: Any) -> Expectation:
        counts = np.isfinite(widened(rounded(usual.exact, usual.element)))
        with np.errstate(all="ignore"):
            moved = np.max(
                [np.abs(np.subtract(other, usual.exact, dtype=float)) for other in others], axis=0
            )
        if usual.allowed is None:
            return replace(usual, counts=counts & (usual.element.is_float | (moved == 0)))
        allowed = usual.allowed + moved + dtype.real.epsilon * op.error.absolute * largest
        return replace(usual, allowed=np.asarray(allowed), counts=counts & np.isfinite(allowed))

    runs = [nudged() for _ in range(_NUDGES)]
    return [widen(*entry) for entry in zip(expect(op, dtype, arguments), *runs, strict=True)]


def raised(op: Declaration, dtype: Element, arguments: Mapping[str, Any]) -> Exception | None:
    """What the reference raises, if anything."""
    try:
        _call(op.reference, op, dtype, arguments)
    except Exception as error:
        return error
    return None


def _outputs(op: Declaration, updated: Mapping[str, Any], returned: Any) -> list[Any]:
    results = [returned] if len(op.results) == 1 else list(returned) if op.results else []
    return [updated[p.name] for p in op.outputs if p.read] + results


def _call(
    function: Callable[..., Any],
    op: Declaration,
    dtype: Element,
    arguments: Mapping[str, Any],
    overflow: Literal["ignore", "raise"] = "ignore",
) -> tuple[dict[str, Any], Any]:
    """Calls with the numbers that a kernel sees, widened. Gives the arguments and the result."""
    given = {p.name: arguments.get(p.name, p.default) for p in op.parameters}
    instance = instance_of(op, dtype, arguments)
    unrounded = {name for constant in op.constants for name in constant.uses}
    for p in op.parameters:
        if p.name not in unrounded or p.kind is Kind.array:
            given[p.name] = _as_seen(op, p, given[p.name], instance)
    positional = [given[p.name] for p in op.parameters if not p.keyword_only]
    keywords = {p.name: given[p.name] for p in op.parameters if p.keyword_only}
    with np.errstate(all="ignore", over=overflow):
        return given, function(*positional, **keywords)


def _as_seen(op: Declaration, parameter: Parameter, value: Any, instance: Instance) -> Any:
    if parameter.kind is Kind.triple and value is not None:
        return tuple(widened(rounded(value, instance.real)).tolist())
    if isinstance(value, np.ndarray):
        return (
            widened(value).astype(np.int64)
            if parameter.pattern.element == INDEX
            else widened(value)
        )
    if parameter.kind is Kind.dtype:
        return numpy_dtype(dtype_named(value))
    if parameter.kind not in (Kind.array, Kind.real, Kind.number) or value is None:
        return value
    element = number_type(parameter, instance)
    if not element.is_float:
        return bool(value) if element.is_bool else int(value)
    if parameter.kind is Kind.real:
        element = instance.dtype.bits.real if op.moves_data else element
    elif not (op.moves_data and element == instance.dtype):
        element = instance.value(parameter) if parameter.or_number else instance.acc
    return float(rounded(float(value), element))


def number_type(parameter: Parameter, instance: Instance) -> Element:
    """The dtype that a number is given for."""
    if parameter.kind is Kind.array:
        return instance.element(parameter)
    return instance.dtype if parameter.kind is Kind.number else instance.real
