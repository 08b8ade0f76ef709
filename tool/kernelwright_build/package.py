"""Renders what a package needs besides kernels: op table, Python modules, stubs and manifest."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from . import __version__, resources
from .backends import BACKENDS, Backend
from .dtypes import ELEMENTS
from .launches import Fault, Launch
from .library import Op
from .names import RUNTIME_NAMES
from .parameters import Kind
from .render import render
from .skeletons import SKELETONS
from .source_map import c_string, line_directives, mark_lines
from .stencils import periodic_flags
from .templating import make_environment, read_text

MANIFEST = "runtime/manifest.json"
MANIFEST_FORMAT = 1
_STANDARD_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]*<.*>", re.MULTILINE)


def op_table(ops: Sequence[Op]) -> str:
    """The C++ that tells the core of each op."""
    return _render(
        "op_table.cpp.j2",
        ops=ops,
        launches=_launches,
        plan_function=_plan_function,
        plan_includes=_plan_includes,
        plan_text=_plan_text,
    )


def _launches(op: Op) -> tuple[dict[str, Launch], list[Fault]]:
    """The launch of each backend on which the op extends kernel.j2, and the faults of them all."""
    launches: dict[str, Launch] = {}
    faults: set[Fault] = set()
    for name, implementation in op.implementations.items():
        if implementation.skeleton is SKELETONS["kernel"]:
            for staged in render(op, BACKENDS[name]).staged:
                launches[name] = staged.launch
                faults.update(staged.faults)
        elif implementation.skeleton is SKELETONS["pairs"] and not faults:
            faults.update(render(op, BACKENDS[name]).faults)
    return launches, sorted(faults, key=lambda fault: fault.code)


def _plan_function(op: Op, backend: Backend) -> str:
    if not op.dtypes(backend):
        return "nullptr"
    skeleton = op.implementations[backend.name].skeleton
    if skeleton is None or not skeleton.plan:
        return "plan"
    arrays = len(op.declaration.operands)
    if not skeleton.tells_plan:
        return f"{skeleton.plan}<{arrays}>"
    plans = {
        dtype: f"{skeleton.plan}<{', '.join(map(str, (arrays, *constants)))}>"
        for dtype, constants in render(op, backend).plan_constants.items()
    }
    _, usual = plans.popitem()
    others = "".join(
        f"call.dtype == DType::{dtype} ? {plan}(call) : "
        for dtype, plan in plans.items()
        if plan != usual
    )
    return f"[](Call& call) {{ {others}{usual}(call); }}" if others else usual


def _plan_includes(op: Op) -> str:
    """A plan is put inside its op's namespace, so the standard headers that it uses go first."""
    assert op.plan
    return "\n".join(_STANDARD_INCLUDE.findall(read_text(op.plan)))


def _plan_text(op: Op) -> str:
    assert op.plan
    text = _STANDARD_INCLUDE.sub("", read_text(op.plan)).replace("#pragma once", "")
    return line_directives(mark_lines(text, str(op.plan)), "")


def python_files(
    package: str, ops: Sequence[Op], architectures: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """The package's Python files by relative path. `architectures` has each backend that is on."""
    files = {
        path.relative_to(resources.RUNTIME).as_posix(): read_text(path)
        for pattern in ("*.py", "*.pyi", "py.typed")
        for path in resources.RUNTIME.rglob(pattern)
    }
    for name in ("__init__.py", "_rules.py", "runtime/ops.py", "runtime/ops.pyi"):
        files[name] = _render(f"{name.removeprefix('runtime/')}.j2", package=package, ops=ops)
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
        "stencils": {op.name: facts for op in ops if (facts := _stencil(op))},
    }


def _stencil(op: Op) -> dict[str, Any] | None:
    """What runtime/mpi needs of an op: its radius, its edges, and where it can copy boxes."""
    backends = [
        BACKENDS[name]
        for name, implementation in op.implementations.items()
        if implementation.skeleton is SKELETONS["stencil"] and op.dtypes(BACKENDS[name])
    ]
    if not backends:
        return None
    one = replace(op, selected=(op.dtypes(backends[0])[0],))
    [(radius, *codes)] = render(one, backends[0]).plan_constants.values()
    periodic = periodic_flags(op.declaration, codes)
    return {
        "radius": radius,
        "periodic": periodic,
        "backends": [backend.name for backend in backends],
    }


def _python_literal(value: object) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return "(1e999 - 1e999)" if math.isnan(value) else f"{'-' * (value < 0)}1e999"
    return ascii(value)


def _docstring(text: str) -> str:
    """A string literal that holds exactly `text`, and keeps its lines readable."""
    escaped = "".join(
        c if c == "\n" or (c.isprintable() and c != "\\") else ascii(c)[1:-1] for c in text
    )
    return '"""' + escaped.replace('"', '\\"') + '"""'


def _render(template: str, **context: Any) -> str:
    environment = make_environment([resources.TEMPLATES / "package"], mark_origins=False)
    environment.filters.update(literal=_python_literal, docstring=_docstring)
    environment.filters["c_string"] = lambda text: "nullptr" if text is None else c_string(text)
    return environment.get_template(template).render(
        context, Kind=Kind, BACKENDS=BACKENDS, ELEMENTS=ELEMENTS, RUNTIME_NAMES=RUNTIME_NAMES
    )
