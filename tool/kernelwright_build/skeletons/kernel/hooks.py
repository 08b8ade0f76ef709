"""What kernel.j2 calls, and what its block `kernels` may call."""

from collections.abc import Callable, Iterable

from jinja2 import pass_context
from jinja2.runtime import Context

from ...declare.dtypes import Element
from ...errors import AuthorError
from ...render.source_map import mistake_in, mistakes_at
from .calls import words_of
from .plan import Plan

Caller = Callable[[], str]


def _plan(context: Context) -> Plan:
    plan = context.get("kw_plan")
    if not isinstance(plan, Plan):
        raise AuthorError(
            "this is for the block kernels; import a macro that has it `with context`"
        )
    return plan


def _refuse_code(marked: str) -> None:
    if words_of(marked):
        lines = marked.split("\n")
        first = next(line for line in lines if words_of(line))
        raise mistake_in("this is outside any {% call kernel(...) %}", first)


@pass_context
def start_plan(context: Context) -> Plan:
    return Plan(context["op"], context["instance"], context["backend"], context["kw_notes"])


@pass_context
def finish_plan(
    context: Context,
    grid: str,
    threads: str,
    shared: str,
    functions: str,
    body: str | None,
    kernels: str,
) -> str:
    """From the rendered text of the template's blocks."""
    plan, name = _plan(context), context["op"].name
    _refuse_code(kernels)
    if plan.kernels:
        for text in filter(words_of, (grid, threads, shared, body or "")):
            raise mistake_in("with the block kernels, each kernel has its own", text)
    elif body is None:
        raise AuthorError("kernel.j2 needs the block body, or the block kernels")
    elif words_of(grid) or not context["kw_notes"].has_plan:
        if not words_of(grid):
            raise AuthorError(f"kernel.j2 needs the blocks grid and threads, or {name}.plan.h")
        if not words_of(threads):
            raise AuthorError("kernel.j2 needs the block threads, to go with grid")
        with mistakes_at(threads) as text:
            block = plan.block_shape(text)
        with mistakes_at(grid) as text:
            blocks = plan.grid_shape(text, block)
        with mistakes_at(shared) as text:
            arrays = plan.shared_arrays(text, block)
        plan.add_kernel("body", body, blocks, block, arrays)
    else:
        if words_of(shared):
            raise mistake_in(f"shared needs the block grid, in place of {name}.plan.h", shared)
        with mistakes_at(threads) as text:
            plan.add_kernel_of_own_plan(body, plan.block_shape(text) if text else None)
    plan.finish(functions)
    return ""


@pass_context
def kernel(
    context: Context,
    name: str,
    *,
    grid: object,
    threads: object,
    shared: str = "",
    occupancy: int = 0,
    caller: Caller,
) -> str:
    plan = _plan(context)
    block = plan.block_shape(str(threads))
    blocks, arrays = plan.grid_shape(str(grid), block), plan.shared_arrays(shared, block)
    plan.add_kernel(name, caller(), blocks, block, arrays, occupancy)
    return ""


@pass_context
def sizes(context: Context, /, **expressions: object) -> str:
    for name, text in expressions.items():
        _plan(context).add_size(name, str(text))
    return ""


@pass_context
def workspaces(context: Context, patterns: str) -> str:
    _plan(context).add_workspaces(patterns)
    return ""


@pass_context
def require(context: Context, condition: str, message: str) -> str:
    _plan(context).add_requirement(condition, message)
    context["kw_notes"].has_requirements = True
    return ""


def refuse(message: str) -> str:
    raise AuthorError(message)


@pass_context
def when(context: Context, condition: object, *, caller: Caller) -> str:
    with _plan(context).when(str(condition)):
        _refuse_code(caller())
    return ""


@pass_context
def repeat(context: Context, name: str, count: object, *, caller: Caller) -> str:
    with _plan(context).repeat(name, str(count)):
        _refuse_code(caller())
    return ""


@pass_context
def fresh_name(context: Context, stem: str) -> str:
    return _plan(context).fresh_name(stem)


@pass_context
def shape_of(context: Context, array: str) -> list[str]:
    return _plan(context).array(array).shape


@pass_context
def value_of(context: Context, array: str) -> str:
    found = _plan(context).array(array)
    return found.value or found.element


@pass_context
def element_of(context: Context, array: str) -> Element:
    held = _plan(context).array(array).held
    if not held:
        raise AuthorError(f"{array} has structs, where numbers are wanted")
    return held


@pass_context
def kw_check_step(
    context: Context,
    step: str,
    leader: str,
    *,
    reads: Iterable[str | None] = (),
    writes: Iterable[str | None] = (),
) -> str:
    """A device-wide step runs over the rows of `leader`, and must stay inside its other arrays."""
    plan = _plan(context)
    sources, targets = ([plan.array(name) for name in names if name] for names in (reads, writes))
    for target in targets:
        if not target.written:
            raise AuthorError(f"{step} cannot write {target.name}, which is an input")
    shape = plan.array(leader).shape
    is_flat = step == "scan" and len(shape) == 1  # it then takes any source as one row
    rows, length = _as_rows(shape, is_flat)
    for array in (*sources, *targets):
        own_rows, own_length = _as_rows(array.shape, is_flat)
        needs = f"its {step} needs {array.name} to have"
        if own_rows != rows:
            plan.add_requirement(f"{own_rows} == {rows}", f"{needs} as many rows as {leader}")
        if own_length != length and array in sources:
            plan.add_requirement(f"{own_length} >= {length}", f"{needs} rows as long as {leader}'s")
    return ""


def _as_rows(shape: list[str], is_flat: bool) -> tuple[str, str]:
    if is_flat or len(shape) < 2:
        return "1", " * ".join(shape) or "1"
    return shape[0], " * ".join(shape[1:])


HOOKS = (
    *(start_plan, finish_plan, kernel, sizes, workspaces, require, when, repeat),
    *(fresh_name, shape_of, value_of, element_of, refuse, kw_check_step),
)
