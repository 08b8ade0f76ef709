"""Lists what is public, a fact to a line. As a script, it prints the text of public_names.txt.

A name is public if it exists and the user docs show it as code. The op reference is generated, so
it shows every op of the library.
"""

import argparse
import ast
import dataclasses
import importlib
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from kernelwright_build.backends import BACKENDS
from kernelwright_build.cli import make_parser
from kernelwright_build.library import load_ops

ROOT = Path(__file__).parents[2]
USER_DOCS = ("README.md", "docs/using/*.md", "docs/authoring/*.md")
MODULES = (
    "kernelwright",
    "kernelwright.runtime",
    "kernelwright.runtime.mpi",
    "kernelwright_build",
    "kernelwright_build.check",
    "kernelwright_build.check.testing",
)
OPS = {op.name: op.declaration for op in load_ops(ROOT / "templates" / "ops")}
# The code blocks and spans of each page.
PAGES = [
    "\n".join(re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL))
    for pattern in USER_DOCS
    for page in sorted(ROOT.glob(pattern))
]


def _pages_showing(pattern: str) -> str:
    """The code of the pages that have a match, which is empty if none does."""
    return "\n".join(page for page in PAGES if re.search(pattern, page))


def _signature(function: Callable[..., Any], shown: str | None = None) -> str:
    """Without annotations, whose text depends on the version of Python and of NumPy.

    A keyword-only parameter is left out unless it is in the code `shown`, if that is given.
    """
    parameters = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(function).parameters.values()
        if shown is None or p.kind is not p.KEYWORD_ONLY or re.search(rf"\b{p.name}\b", shown)
    ]
    return str(inspect.Signature(parameters))


def _members(kind: type) -> set[str]:
    """The class's own, its fields, and the attributes that its methods assign."""
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    assigned = [
        node.attr
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(kind))))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    ]
    return {*vars(kind), *fields, *assigned}


def _class(name: str, kind: type, shown: str) -> Iterator[str]:
    bases = [base.__name__ for base in kind.__bases__ if base.__module__ == "builtins"]
    yield f"{name}: class({', '.join(bases)})"
    for member in sorted(_members(kind)):
        value = inspect.getattr_static(kind, member, None)
        if member == "__init__":
            if re.search(rf"\b{kind.__name__}\(", shown):
                yield f"{name}.{member}{_signature(value, shown)}"
        elif inspect.isfunction(value):
            if re.search(rf"\.{member}\b", shown):
                yield f"{name}.{member}{_signature(value)}"
        elif re.search(rf"\.{member}\b(?!\()", shown):
            yield f"{name}.{member}"


def _python() -> Iterator[str]:
    for module in map(importlib.import_module, MODULES):
        # A submodule's names are shown with it: as `runtime.empty_cache`, or in an import.
        _, is_submodule, last = module.__name__.rpartition(".")
        prefix = rf"\b{last}(\.| import .*\b)" if is_submodule else r"\b"
        for name in getattr(module, "__all__", ["op_tests"]):
            value, whole = inspect.unwrap(getattr(module, name)), f"{module.__name__}.{name}"
            if module.__name__ == "kernelwright" and name in OPS:
                yield whole + _signature(value)
            elif not (shown := _pages_showing(rf"{prefix}{name}\b")):
                continue
            elif inspect.isclass(value) and name != "Ops":
                yield from _class(whole, value, shown)
            elif inspect.isfunction(value):
                yield whole + _signature(value, shown)
            else:
                yield whole


def _ops() -> Iterator[str]:
    for op in OPS.values():
        dtypes = " ".join(dtype.name for dtype in op.dtypes)
        gradient = "; gradient" if op.backward else ""
        yield f"op {op.name}: {op.signature}; {dtypes}; {op.fidelity}{gradient}"
        yield from (f"op {op.name}: {p.name} in {p.choices}" for p in op.parameters if p.choices)


def _torch_operators() -> Iterator[str]:
    """The docs give the rule that makes these from the ops, and exported programs hold them."""
    import kernelwright as kw
    import torch

    kw.runtime.register_torch_ops()
    for name in OPS:
        packet = getattr(torch.ops.kernelwright, name)
        yield from (str(getattr(packet, each)._schema) for each in sorted(packet.overloads()))


def _command() -> Iterator[str]:
    (commands,) = (a for a in make_parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        shown = _pages_showing(rf"(`|kernelwright ){name}\b")
        for action in parser._actions[1:] if shown else ():
            options = [o for o in action.option_strings if re.search(rf"[ `]{o}(?![\w-])", shown)]
            if options or not action.option_strings:
                yield f"kernelwright {name} {' '.join(options) or action.dest.upper()}"


def _settings() -> list[str]:
    """The CMake flags and environment variables that the docs show and the source reads."""
    folders = ("cmake", "csrc", "python", "tool/kernelwright_build")
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.*")]
    source = "\n".join(p.read_text() for p in paths if p.suffix != ".pyc" and p.is_file())
    read = set(re.findall(r"KERNELWRIGHT_[A-Z_]*[A-Z]\b", source))
    read |= {f"KERNELWRIGHT_{name.upper()}" for name in BACKENDS}
    return [name for name in sorted(read) if _pages_showing(rf"{name}\b")]


def public_names() -> list[str]:
    return [*_python(), *_ops(), *_torch_operators(), *_command(), *_settings()]


if __name__ == "__main__":
    print(*public_names(), sep="\n")
