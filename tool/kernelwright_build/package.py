"""Renders what a package needs besides kernels: op table, Python modules, stubs and manifest."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from . import __version__, resources
from .backends import BACKENDS
from .dtypes import ELEMENTS
from .library import Op
from .parameters import Kind
from .source_map import c_string, line_directives, mark_lines
from .templating import make_environment, read_text

MANIFEST = "runtime/manifest.json"
MANIFEST_FORMAT = 1


def op_table(ops: Sequence[Op]) -> str:
    """The C++ that tells the core of each op."""

    def plan_text(op: Op) -> str:
        assert op.plan
        return line_directives(mark_lines(read_text(op.plan), str(op.plan)), "")

    return _render("op_table.cpp.j2", ops=ops, plan_text=plan_text)


def python_files(
    package: str, ops: Sequence[Op], architectures: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """The package's Python files by relative path. `architectures` has each backend that is on."""
    files = {
        path.relative_to(resources.RUNTIME).as_posix(): read_text(path)
        for pattern in ("*.py", "*.pyi", "py.typed")
        for path in resources.RUNTIME.rglob(pattern)
    }
    for name in ("__init__.py", "__init__.pyi", "_rules.py"):
        files[name] = _render(f"{name}.j2", package=package, ops=ops)
    files[MANIFEST] = json.dumps(manifest(package, ops, architectures), indent=1) + "\n"
    return files


def manifest(
    package: str, ops: Sequence[Op], architectures: Mapping[str, Sequence[str]]
) -> dict[str, Any]:
    """What a package holds. It describes all four backends, whichever were compiled."""
    return {
        "format": MANIFEST_FORMAT,
        "package": package,
        "tool": __version__,
        "backends": {
            name: {
                "compiled": name in architectures,
                "architectures": list(architectures.get(name, ())),
                "dlpack_devices": backend.dlpack_devices,
                "platforms": backend.platforms,
                "device_nodes": backend.device_nodes,
            }
            for name, backend in BACKENDS.items()
        },
        "ops": {
            op.name: {
                "signature": op.declaration.signature,
                "fidelity": op.declaration.fidelity,
                "dtypes": {
                    name: [element.numpy for element in op.dtypes(backend)]
                    for name, backend in BACKENDS.items()
                    if op.dtypes(backend)
                },
            }
            for op in ops
        },
    }


def _python_literal(value: object) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return "(1e999 - 1e999)" if math.isnan(value) else f"{'-' * (value < 0)}1e999"
    return ascii(value)


def _docstring(text: str) -> str:
    """A string literal that holds exactly `text`, and keeps its lines readable."""
    escaped = "".join(
        c if c == "\n" or c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in text
    )
    return '"""' + escaped.replace('"', '\\"') + '"""'


def _render(template: str, **context: Any) -> str:
    environment = make_environment([resources.TEMPLATES / "package"], mark_origins=False)
    environment.filters.update(literal=_python_literal, docstring=_docstring, c_string=c_string)
    return environment.get_template(template).render(
        context, Kind=Kind, BACKENDS=BACKENDS, ELEMENTS=ELEMENTS
    )
