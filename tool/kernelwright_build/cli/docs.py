"""Print a Markdown page that describes the ops, from their declarations."""

import argparse
import re
import typing

from ..backends import BACKENDS
from ..declare.declaration import Declaration
from ..declare.parameters import Kind
from ..declare.references import Scaled
from ..library import Op
from . import options as shared
from .project import find_project


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ops", nargs="*", metavar="OP", help="default: all")
    shared.add_project(parser)


def run(options: argparse.Namespace) -> int:
    project = find_project(options.project)
    print(f"# The ops of `{project.package}`")
    for op in project.ops(options.ops):
        print("", *_section(op), sep="\n")
    return 0


def _section(op: Op) -> list[str]:
    declared = op.declaration
    facts = [f"Shapes: {_code(declared.signature)}"]
    facts += [f"Requires: {_code(requirement.text)}" for requirement in declared.requirements]
    facts += [
        f"{_code(p.name)} is one of {', '.join(_code(repr(choice)) for choice in choices)}"
        for p in declared.parameters
        if (choices := p.choices or p.variants)
    ]
    if declared.converts and declared.choices != declared.dtypes:
        (chooser,) = declared.of_kind(Kind.dtype)
        facts += [f"{_code(chooser.name)} is one of {', '.join(e.name for e in declared.choices)}"]
    facts += [
        f"Or, where T is {' or '.join(e.name for e in overload.dtypes)}: "
        + ", ".join(f"{_code(name)} is {_code(element)}" for name, element in overload.elements)
        for overload in declared.overloads
    ]
    facts += [f"`out` may be {_code(name)}" for name in declared.out_may_be]
    facts += [f"{_code(p.name)} is updated in place" for p in declared.inputs if p.written]
    facts += _coverage(op)
    facts += [
        f"On {name}, only for {', '.join(entry.name for entry in op.architectures(backend))}"
        for name, backend in BACKENDS.items()
        if op.architectures(backend)
    ]
    facts += [_accuracy(declared)]
    facts += ["Has a gradient" if declared.backward else "Has no gradient"]
    heading = [f"## {op.name}", "", "```python", _call(declared), "```", ""]
    return [*heading, *([declared.doc, ""] if declared.doc else []), *(f"- {f}" for f in facts)]


def _call(op: Declaration) -> str:
    by_position: list[str] = []
    by_name: list[str] = []
    for p in op.parameters:
        (by_name if p.keyword_only else by_position).append(
            p.name if p.required else f"{p.name}={p.default!r}"
        )
    by_name += ["out=None"] if op.results else []
    call = f"{op.name}({', '.join([*by_position, *(['*'] if by_name else []), *by_name])})"
    names = [result.name for result in op.results]
    return f"{call} -> ({', '.join(names)})" if len(names) > 1 else call


def _coverage(op: Op) -> list[str]:
    backends_by_dtypes: dict[str, list[str]] = {}
    for name, backend in BACKENDS.items():
        if dtypes := ", ".join(dtype.name for dtype in op.dtypes(backend)):
            backends_by_dtypes.setdefault(dtypes, []).append(name)
    return [f"On {', '.join(names)}: {dtypes}" for dtypes, names in backends_by_dtypes.items()]


def _accuracy(op: Declaration) -> str:
    if op.fidelity == "exact":
        return "Exact: the same bits on every backend"
    is_scaled = op.error.scale or typing.get_type_hints(op.reference).get("return") is Scaled
    scale = " of the size of the terms" if is_scaled else ""
    narrowed = ", plus a rounding of each term to the dtype" if op.error.narrowed else ""
    return (
        f"Error before the final rounding: {op.error.relative:g} epsilon of the result, "
        f"plus {op.error.absolute:g} epsilon{scale}{narrowed}"
    )


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{text}{fence}"
