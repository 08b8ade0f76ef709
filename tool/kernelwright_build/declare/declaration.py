"""The `@op` decorator, and the checked declaration that it makes."""

import inspect
import re
import sys
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ..errors import AuthorError
from .architectures import Architecture, read_architectures
from .backwards import Backward, read_backward
from .constants import Constant, read_constants
from .dtypes import ELEMENTS, FLOATS, Element, dtype_named, dtypes_named
from .expressions import Expression, Scope
from .indices import Domain, IndexKind, Range, read_domain
from .overloads import Overload, read_overloads
from .parameters import Kind, Parameter, read_parameter
from .signature import BROADCAST, INDEX, MASK, Pattern, parse_signature

# The sizes of the arrays in `kw::Call` (csrc/core/call.h).
MAX_ARGUMENTS = 24
MAX_SYMBOLS = 16
_ATOMICS = (
    "It adds with float atomics, so the same call may give other bits, and it refuses to run\n"
    "under `torch.use_deterministic_algorithms(True)`."
)


@dataclass(frozen=True)
class Bound:
    """How far a result may be from the exact one, before it is rounded to its dtype.

    The bound is `eps * (relative * |exact| + absolute * scale)`, where `eps` is the machine
    epsilon of `acc`. `scale` takes the op's arguments and gives the size of the numbers that are
    added on the way; without it the scale is 1. `narrowed` likewise gives the size of terms with a
    factor that is rounded to `T` on the way, and adds half of `T`'s epsilon times that.
    """

    relative: float = 16
    absolute: float = 64
    scale: Callable[..., Any] | None = None
    narrowed: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Requirement:
    text: str
    message: str
    test: Expression


@dataclass(frozen=True)
class Declaration:
    """Everything that is known of an op apart from its kernels. Calling it runs the reference."""

    name: str
    doc: str
    reference: Callable[..., Any]
    signature: str
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    dtypes: tuple[Element, ...]
    choices: tuple[Element, ...]  # of a DType parameter that is not T
    overloads: tuple[Overload, ...]
    symbols: Mapping[str, bool]  # each named size, and whether it is a run of sizes
    derived: Mapping[str, Expression]
    constants: tuple[Constant, ...]
    requirements: tuple[Requirement, ...]
    shapes: tuple[Expression, ...]  # one for each result
    order: str | None
    fidelity: str
    error: Bound
    domain: Mapping[str, Range]
    indices: Mapping[str, tuple[IndexKind, Expression]]  # each with its size
    samples: tuple[Mapping[str, Any], ...]
    faults: Mapping[str, Mapping[str, Any]]  # a call for each message
    backward: Backward | None
    architectures: tuple[Architecture, ...]
    moves_data: bool
    out_may_be: tuple[str, ...]
    float_atomics: bool
    path: Path
    line: int

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.reference(*arguments, **keywords)

    def of_kind(self, *kinds: Kind) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.kind in kinds]

    @property
    def inputs(self) -> list[Parameter]:
        return self.of_kind(Kind.array)

    @property
    def operands(self) -> list[Parameter]:
        """Every array, in the order that kernels take them."""
        return [*self.inputs, *self.results]

    @property
    def outputs(self) -> list[Parameter]:
        return [operand for operand in self.operands if operand.written and not operand.is_cache]

    @property
    def converts(self) -> bool:
        """Whether it has an instance for each pair of T and the value of a DType parameter."""
        return bool(self.choices)

    @property
    def hidden_scalars(self) -> list[Parameter]:
        """What the host works out for a body, and passes after the parameters."""
        missing = [Parameter("kw_missing_bits", Kind.integer)] * self.moves_data
        return [*(constant.parameter for constant in self.constants), *missing]

    @property
    def steps(self) -> list[str | Requirement]:
        """The derived sizes by name, and each requirement as soon as its sizes are known."""
        steps: list[str | Requirement] = list(self.derived)
        for requirement in reversed(self.requirements):
            used = re.findall(r"\w+", requirement.text)
            last = [i for i, step in enumerate(steps) if step in used]
            steps.insert(last[-1] + 1 if last else 0, requirement)
        return steps

    @property
    def space(self) -> str | None:
        """The run of axes that PerAxis and Padding parameters have one entry for."""
        runs = (name for name, many in self.symbols.items() if many and name != BROADCAST)
        return next(runs, None)


def op(
    signature: str,
    *,
    dtypes: Sequence[object] | Mapping[str, Sequence[object]] | None = None,
    sizes: Mapping[str, str] | None = None,
    requires: Mapping[str, str] | None = None,
    order: str | None = None,
    fidelity: Literal["envelope", "exact"] = "envelope",
    error: Bound | None = None,
    domain: Domain | None = None,
    samples: Sequence[Mapping[str, Any]] = (),
    backward: Callable[..., Any] | None = None,
    constants: Mapping[str, str] | None = None,
    architectures: Sequence[str] = (),
    faults: Mapping[str, Mapping[str, Any]] | None = None,
    moves_data: bool = False,
    out_may_be: Sequence[str] = (),
    float_atomics: bool = False,
    overloads: Sequence[Mapping[str, Any]] = (),
) -> Callable[[Callable[..., Any]], Declaration]:
    """Declare an op. The function gives its name, parameters, documentation and reference.

    signature: the element type and shape of each array parameter and result.
    dtypes: what `T` may be, by default the four floats; or a dict of that for "T" and for a DType
        parameter. "floats" stands for those four, and "all" for every dtype.
    sizes: further named sizes, each a shape expression.
    requires: conditions on the arguments, each with the message of its ValueError.
    order: the results' memory order: "C", or the name of the input to follow.
    fidelity: "exact" promises the same bits on every backend.
    error: the bound that the checker holds results to.
    domain: the range that the checker draws values from, for all arrays or by name; or what
        an integer array is: `Indices`, `Lengths` or `Offsets`.
    samples: calls for the checker to make: each maps names of sizes and parameters to values.
    backward: gives the inputs' gradients, as `backward(ops, grad, ...)`, by calling other ops.
    constants: further numbers for the body, each worked out from the parameters in f64.
    architectures: the only GPUs of their backend that have the op, as in ["sm_90a", "gfx942"].
    faults: parts of faults' messages, each with the arguments of a call that must report it.
    moves_data: it does no arithmetic on `T`, so kernels take that as an integer of the same size.
    out_may_be: the inputs whose identical view a result of the same type may be.
    float_atomics: it adds with them, so the same call may give other bits.
    overloads: each maps "T" to some dtypes, and names of arrays to other types that they then have.
    """
    caller = sys._getframe(1)  # inspect.stack() would search every module for each frame
    path, line = Path(caller.f_code.co_filename), caller.f_lineno
    if callable(signature):
        raise AuthorError('@op needs a signature, as in @op("T[...] -> T[...]")', path, line)

    def declare(function: Callable[..., Any]) -> Declaration:
        try:
            parameters, results = _read_parameters(function, signature)
            scope = Scope(parameters, _read_symbols(parameters))
            derived = _derive(scope, sizes or {}, parameters)
            ranges, indices = read_domain(domain, scope)
            offered = [p.name for p in (*parameters, *results)]
            offered += [name for name in scope.symbols if name != BROADCAST]
            types, choices = _read_dtypes(dtypes, parameters, results)
            paragraphs = [inspect.getdoc(function), _ATOMICS if float_atomics else None]
            declaration = Declaration(
                name=function.__name__,
                doc="\n\n".join(filter(None, paragraphs)),
                reference=function,
                signature=" ".join(signature.split()),
                parameters=parameters,
                results=results,
                dtypes=types,
                choices=choices,
                overloads=read_overloads(overloads, types, (*parameters, *results)),
                symbols=scope.symbols,
                derived=derived,
                constants=read_constants(constants or {}, scope),
                requirements=tuple(
                    Requirement(text, message, scope.parse(text, "number"))
                    for text, message in (requires or {}).items()
                ),
                shapes=tuple(scope.shape(result.pattern.terms) for result in results),
                order=order,
                fidelity=fidelity,
                error=error or (Bound(0, 0) if fidelity == "exact" else Bound()),
                domain=ranges,
                indices=indices,
                samples=tuple(samples),
                faults=faults or {},
                backward=None if backward is None else read_backward(backward, offered),
                architectures=read_architectures(architectures),
                moves_data=moves_data,
                out_may_be=(out_may_be,) if isinstance(out_may_be, str) else tuple(out_may_be),
                float_atomics=float_atomics,
                path=path,
                line=line,
            )
            _check(declaration)
        except AuthorError as mistake:
            raise mistake.at(path, line) from None
        return declaration

    return declare


def _read_dtypes(
    stated: Any, parameters: tuple[Parameter, ...], results: tuple[Parameter, ...]
) -> tuple[tuple[Element, ...], tuple[Element, ...]]:
    """What T may be, and what a DType parameter may be if that is not T."""
    chooser = next((p.name for p in parameters if p.kind is Kind.dtype), None)
    by_name = stated if isinstance(stated, Mapping) else {} if stated is None else {"T": stated}
    for name in by_name.keys() - {"T", chooser}:
        raise AuthorError(f'dtypes: {name!r} is neither "T" nor a DType parameter')
    listed = {name: dtypes_named(names) for name, names in by_name.items()}
    if any(p.pattern.element == "T" for p in parameters):
        types = listed.get("T", FLOATS)
        return types, listed.get(chooser, types) if chooser else ()
    if len(set(listed.values())) > 1:
        raise AuthorError(f"dtypes: no input has the type T, so {chooser} is T; give one list")
    types = next(iter(listed.values()), FLOATS)
    elements = {p.pattern.element for p in (*parameters, *results)}
    if not (chooser or listed or elements & {"T", "T|acc"}):
        types = (ELEMENTS["f64" if "f64" in elements else "f32"],)
    if not chooser and len(types) > 1:
        raise AuthorError(
            "nothing in a call would say what T is: give the op an input of type T, "
            "a DType parameter, or one dtype in dtypes="
        )
    return types, ()


def _read_parameters(
    function: Callable[..., Any], signature: str
) -> tuple[tuple[Parameter, ...], tuple[Parameter, ...]]:
    inputs, results = parse_signature(signature)
    hints = typing.get_type_hints(function, include_extras=True)
    parameters = [
        read_parameter(parameter, hints.get(name))
        for name, parameter in inspect.signature(function).parameters.items()
    ]
    arrays = [index for index, p in enumerate(parameters) if p.kind is Kind.array]
    if len(arrays) != len(inputs):
        raise AuthorError(
            f"the signature has {len(inputs)} input(s), "
            f"but {function.__name__} has {len(arrays)} Tensor parameter(s)"
        )
    for index, pattern in zip(arrays, inputs, strict=True):
        parameters[index] = replace(parameters[index], pattern=pattern)

    def result(index: int, pattern: Pattern) -> Parameter:
        name = pattern.name or ("result" if len(results) == 1 else f"result{index}")
        return Parameter(name, Kind.array, read=False, written=True, pattern=pattern)

    return tuple(parameters), tuple(result(*entry) for entry in enumerate(results))


def _read_symbols(parameters: tuple[Parameter, ...]) -> dict[str, bool]:
    symbols: dict[str, bool] = {}
    for term in (term for p in parameters for term in p.pattern.terms if term.is_name):
        if symbols.setdefault(term.text, term.many) != term.many:
            raise AuthorError(f"{term.text} is one size in one place and *{term.text} in another")
        if any(p.name == term.text and p.kind is not Kind.array for p in parameters):
            raise AuthorError(f"{term.text} names both a size and a parameter")
    return symbols


def _derive(
    scope: Scope, sizes: Mapping[str, str], parameters: tuple[Parameter, ...]
) -> dict[str, Expression]:
    derived = {}
    for name, text in sizes.items():
        if not name.isidentifier() or name in (*scope.symbols, *(p.name for p in parameters)):
            raise AuthorError(f"sizes: {name!r} is not a new name")
        derived[name] = scope.parse(text)
        if derived[name].type == "axes":
            raise AuthorError(f"sizes: {text} is axes, where a size is wanted")
        scope.symbols[name] = derived[name].type == "sizes"
    return derived


def _check(op: Declaration) -> None:
    names = [parameter.name for parameter in (*op.parameters, *op.results)]
    everything = [*names, *(constant.parameter.name for constant in op.constants)]
    if len(set(everything)) != len(everything):
        raise AuthorError("a result has the name of a parameter, a constant or another result")
    if len(everything) > MAX_ARGUMENTS or len(op.symbols) > MAX_SYMBOLS:
        raise AuthorError(f"an op has at most {MAX_ARGUMENTS} arguments and {MAX_SYMBOLS} sizes")
    if not op.outputs:
        raise AuthorError("an op needs a result or an InPlace parameter")
    if len(op.of_kind(Kind.dtype)) > 1:
        raise AuthorError("an op has at most one DType parameter")
    if op.of_kind(Kind.per_axis, Kind.padding) and not op.space:
        raise AuthorError("PerAxis and Padding need a run of axes in the signature, such as *space")
    _check_types(op)
    if op.backward and any(p.written and not p.optional for p in op.inputs):
        raise AuthorError("an op that updates an argument in place cannot have a backward")
    if op.order not in (None, "C", *(p.name for p in op.inputs)):
        raise AuthorError(f'order is "C" or the name of an input, not {op.order!r}')
    if op.fidelity not in ("envelope", "exact"):
        raise AuthorError(f'fidelity is "envelope" or "exact", not {op.fidelity!r}')
    for name in (*op.domain, *(name for sample in op.samples for name in sample)):
        if name not in (*names, *op.symbols):
            raise AuthorError(f"{name!r}, in domain or samples, is no parameter and no size")
    required = {p.name for p in op.parameters if p.required}
    for message, call in op.faults.items():
        if not required <= {*call} <= {p.name for p in op.parameters}:
            raise AuthorError(
                f"faults: the call for {message!r} does not fit {op.name}'s parameters"
            )


def _check_types(op: Declaration) -> None:
    for operand in op.operands:
        allowed = ["T", "acc", *ELEMENTS, *(p.name for p in op.of_kind(Kind.dtype))]
        allowed += [] if operand.written else ["T|acc", INDEX, MASK]
        if operand.pattern.element not in allowed:
            raise AuthorError(
                f"unknown dtype {operand.pattern.element!r} for {operand.name}; "
                f"it may be {', '.join(allowed)}"
            )
        if operand.is_counter and (operand.pattern.terms or "i64" not in operand.pattern.element):
            raise AuthorError(f"{operand.name} is a Counter, so its pattern is i64[] or {INDEX}[]")
        if op.moves_data and "acc" in operand.pattern.element.split("|"):
            raise AuthorError(f"an op that only moves data has no acc, as {operand.name} does")
    if all(p.may_be_absent for p in op.inputs):
        raise AuthorError("an op needs an input that is always an array, to say where it runs")
    for p in op.of_kind(Kind.dtype):
        if not p.required and dtype_named(p.default) not in (op.choices or op.dtypes):
            raise AuthorError(f"{p.name} cannot have the default {p.default!r}: see dtypes=")
    if op.moves_data and (op.converts or op.overloads or op.float_atomics):
        raise AuthorError("an op that only moves data neither converts it nor adds it")
    if op.float_atomics and op.fidelity == "exact":
        raise AuthorError("an op that adds with float atomics cannot be exact")
    kinds = {result.pattern.element for result in op.results}
    fitting = [p.name for p in op.inputs if not p.written and p.pattern.element in kinds]
    for name in (name for name in op.out_may_be if name not in fitting):
        raise AuthorError(f"out_may_be: {name!r} is no Tensor that has the type of a result")
