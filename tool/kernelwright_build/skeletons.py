"""The skeleton table: what the tool must know of each tuned loop in templates/skeletons/."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .declaration import Declaration
from .errors import AuthorError
from .pair_roles import pair_roles
from .parameters import Kind, Parameter

_MOST_GEMM_ARRAYS = 8  # with more, its layout would pass the 4 KB of a kernel's arguments


@dataclass(frozen=True)
class Skeleton:
    name: str
    plan: str  # the C++ function of skeletons/NAME/plan.h, a template on the number of operands
    headers: tuple[str, ...]  # put before the kernels; "{kind}" is "cpu" or "gpu"
    check: Callable[[Declaration], object]  # refuses a declaration that the loop cannot serve
    in_place: bool = False  # `out` may be an input's identical view
    keeps_order: bool = False  # results follow the first unbroadcast input's memory order
    tells_plan: bool = False  # its template calls tell_plan(), to add to the plan's arguments
    heavy: bool = False  # slow to compile, so each dtype has a CUDA image of its own
    yields_to_plan: bool = False  # an op's NAME.plan.h replaces `plan`, and with it `check`
    unfused: bool = False  # its kernels must agree in every bit, so no multiply-add is fused


_WINDOW_PARAMETERS = {
    **dict.fromkeys(("kernel_size", "stride", "dilation"), ("PerAxis", Kind.per_axis)),
    "padding": ("Padding", Kind.padding),
}


def _check_spans(skeleton: str, loop: Parameter, operands: list[Parameter]) -> None:
    """Each operand's axes must be among those of `loop`, over which the skeleton runs."""
    for operand in operands:
        if operand.pattern.element in ("i32", "i64"):
            raise AuthorError(f"{skeleton}.j2 takes no integer arrays, such as {operand.name}")
        terms = operand.pattern.terms
        if len(set(terms)) != len(terms) or not all(
            term.is_name and term in loop.pattern.terms for term in terms
        ):
            raise AuthorError(
                f"{skeleton}.j2 runs over the named axes of {loop.name}, {loop.pattern.shape}; "
                f"{operand.name}, {operand.pattern.shape}, does not lie along them"
            )


def _check_map(op: Declaration) -> None:
    _check_spans("map", op.outputs[0], op.operands)
    if any(output.pattern.terms != op.outputs[0].pattern.terms for output in op.outputs):
        raise AuthorError("the outputs of map.j2 all have one shape")


def _check_rows(op: Declaration) -> None:
    _check_spans("rows", op.inputs[0], op.operands)
    terms, has_axis = op.inputs[0].pattern.terms, bool(op.of_kind(Kind.axis))
    if not has_axis and (not terms or terms[-1].many):
        raise AuthorError('rows.j2 needs an Axis parameter, or a last axis as in "T[..., n]"')
    shapes = [terms] if has_axis else [terms, terms[:-1]]
    if any(output.pattern.terms not in shapes for output in op.outputs):
        raise AuthorError("an output of rows.j2 has the first input's shape, or one value a row")


def _check_reduce(op: Declaration) -> None:
    if len(op.results) != 1 or len(op.outputs) != 1:
        raise AuthorError("reduce.j2 has one result, and updates nothing in place")
    chooses_axes = op.of_kind(Kind.axis, Kind.axes)
    _check_spans("reduce", op.inputs[0], op.inputs if chooses_axes else op.operands)


def _check_gemm(op: Declaration) -> None:
    factors, result = op.inputs[:2], op.outputs[0]
    if len(factors) < 2 or any(
        f.pattern.element != "T" or f.may_be_absent or f.written for f in factors
    ):
        raise AuthorError("gemm.j2 multiplies the first two inputs, which are Tensors of type T")
    if len(op.operands) > _MOST_GEMM_ARRAYS:
        raise AuthorError(f"gemm.j2 takes at most {_MOST_GEMM_ARRAYS} arrays, results included")
    a, b = ([t for t in f.pattern.terms if t not in result.pattern.terms] for f in factors)
    if a != b or len(a) != 1 or a[0].many or not a[0].is_name:
        raise AuthorError(
            "the factors of gemm.j2 share one size that the result lacks, "
            'as in "T[m, k], T[k, n] -> T[m, n]"'
        )
    whole = replace(result, pattern=replace(result.pattern, terms=(*result.pattern.terms, *a)))
    _check_spans("gemm", whole, factors)
    _check_spans("gemm", result, op.operands[2:])
    if any(output.pattern.terms != result.pattern.terms for output in op.outputs):
        raise AuthorError("the outputs of gemm.j2 all have one shape")


def _check_stencil(op: Declaration) -> None:
    rank = len(op.inputs[0].pattern.terms)
    for field in op.operands:
        terms = field.pattern.terms
        if not 1 <= len(terms) == rank <= 3 or any(term.many for term in terms):
            raise AuthorError(
                "the fields of stencil.j2 all have one, two or three axes, as in T[nx, ny]; "
                f"{field.name} is {field.pattern.shape}"
            )
        if field.may_be_absent or field.pattern.element in ("i32", "i64", "T|acc"):
            raise AuthorError(f"stencil.j2 needs {field.name} to be an array of one floating type")
        if field.read and field.written:
            raise AuthorError(f"stencil.j2 updates nothing in place; return a new {field.name}")


def _check_window(op: Declaration) -> None:
    if len(op.inputs) != 1 or len(op.results) != 1 or len(op.outputs) != 1:
        raise AuthorError("window.j2 has one input and one result, and updates nothing in place")
    source, target = (operand.pattern for operand in op.operands)
    if (
        {source.element, target.element} != {"T"}
        or any([term.many for term in p.terms] != [False, False, True] for p in (source, target))
        or source.terms[:2] != target.terms[:2]
    ):
        raise AuthorError('window.j2 needs a signature like "T[b, c, *space] -> T[b, c, *places]"')
    if not any(p.name == "kernel_size" and not p.optional for p in op.parameters):
        raise AuthorError("window.j2 needs the parameter kernel_size: PerAxis")
    for parameter in op.parameters:
        annotation, kind = _WINDOW_PARAMETERS.get(parameter.name, ("", parameter.kind))
        if parameter.kind is not kind:
            raise AuthorError(f"window.j2 reads {parameter.name}, so it must be {annotation}")


def _check_kernel(op: Declaration) -> None:
    for result in op.results:
        if sum(term.many and not term.is_name for term in result.pattern.terms) > 1:
            raise AuthorError(
                f"kernel.j2 cannot tell where the runs of {result.pattern.shape} meet; "
                "name them in sizes="
            )


def _check_has_plan(op: Declaration) -> None:
    if not op.path.with_suffix(".plan.h").is_file():
        raise AuthorError(f"kernels.j2 needs {op.name}.plan.h to launch its kernels")


_LOOP = ("lib/index/layout.h", "lib/index/locate.h", "lib/vector/{kind}_headers.j2")
_TOTALS = ("lib/reduce/total.h", "lib/reduce/{kind}.h")
_KERNEL = ("{kind}.j2", "layout.h", "indices.h", "elements.h")

SKELETONS = {
    skeleton.name: skeleton
    for skeleton in (
        Skeleton(
            "map", "plan_map", (*_LOOP, "map/layout.h"), _check_map, in_place=True, keeps_order=True
        ),
        Skeleton(
            "rows",
            "plan_rows",
            (*_LOOP, *_TOTALS, "rows/layout.h", "rows/reductions.h"),
            _check_rows,
            tells_plan=True,
            in_place=True,
        ),
        Skeleton("reduce", "plan_reduce", (*_LOOP, *_TOTALS, "reduce/layout.h"), _check_reduce),
        Skeleton(
            "gemm",
            "plan_gemm",
            (*_LOOP, "lib/wide.h", "gemm/layout.h", "gemm/{kind}_headers.j2"),
            _check_gemm,
            tells_plan=True,
            heavy=True,
            yields_to_plan=True,
        ),
        Skeleton(
            "stencil",
            "plan_stencil",
            (*_LOOP[:2], *(f"stencil/{n}" for n in ("layout.h", "edges.h", "{kind}_headers.j2"))),
            _check_stencil,
            tells_plan=True,
            unfused=True,
        ),
        Skeleton(
            "pairs",
            "plan_pairs",
            ("lib/faults.h", "pairs/layout.h", "pairs/{kind}.h", "pairs/geometry.h"),
            pair_roles,
            tells_plan=True,
        ),
        Skeleton(
            "window",
            "plan_window",
            (*_LOOP, *_TOTALS, "window/layout.h", "window/clip.h"),
            _check_window,
            keeps_order=True,
        ),
        Skeleton(
            "kernel",
            "",  # the op table has each op's own
            (*_LOOP[:2], "lib/faults.h", *(f"kernel/{name}" for name in _KERNEL)),
            _check_kernel,
        ),
        Skeleton("kernels", "", (*_LOOP, *_TOTALS, "lib/wide.h"), _check_has_plan, heavy=True),
    )
}
