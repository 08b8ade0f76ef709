"""Renders an op's kernel source for one backend."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import jinja2

from .. import resources
from ..backends import Backend
from ..declare.dtypes import UNSIGNED
from ..declare.parameters import Kind
from ..errors import AuthorError
from ..library import Op, template_folders
from ..skeletons import Notes
from .faults import number_faults, refuse_faults
from .instance import Instance, instances
from .literals import typed_literals
from .macros import confine_macros
from .source_map import line_directives, strip_marks
from .templating import make_environment, template_errors

# The functions that every dialect has, in `acc`, by their number of arguments.
MATHS = {
    1: (
        *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "erf", "erfc"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
        *("floor", "ceil", "trunc", "rint"),
    ),
    2: ("pow", "atan2", "fmod", "copysign"),
    3: ("fma",),
}


@dataclass(frozen=True)
class Kernel:
    """An entry point. Each (type, name) in `buffers` is a pointer; `values` are structs."""

    symbol: str
    namespace: str
    buffers: Sequence[tuple[str, str]]
    values: Sequence[tuple[str, str]]
    threads: str  # a C++ constant: the most threads that a block may have
    occupancy: int = 0  # if not 0, registers are rationed so that an SM holds this many blocks
    cluster: int = 1  # neighbouring blocks that run together, on sm_90a
    in_place: bool = False  # a buffer that it reads may be one that it writes


@dataclass(frozen=True)
class Source:
    text: str
    kernels: list[Kernel]
    notes: Notes = field(default_factory=Notes)


def render(op: Op, backend: Backend, *, for_compiler: bool = True) -> Source:
    """The op's source in each of its dtypes. A compiler's copy has `#line` directives."""
    implementation = op.implementations[backend.name]
    environment = _environment(op.root, implementation.template.parent)
    kernels: list[Kernel] = []
    notes = Notes(op.name, op.plan is not None)
    hooks = implementation.skeleton.hooks if implementation.skeleton else ()

    def with_faults(body: str) -> str:
        if not op.has_faults:
            refuse_faults(body, "a template that has a fault must be included by its plain name")
        return number_faults(body, notes.declare_fault, moves_data=op.declaration.moves_data)

    context = {
        **{hook.__name__: hook for hook in hooks},
        "kw_notes": notes,
        "kw_tuning": op.tuning,
        "kw_own_blocks": implementation.own_blocks,
        "declare_fault": notes.declare_fault,
        "with_faults": with_faults,
        "has_faults": op.has_faults,
        "op": op.declaration,
        "backend": backend,
        "kind": "gpu" if backend.is_gpu else "cpu",
        "dtypes": op.dtypes(backend),
    }

    def section(instance: Instance) -> str:
        def declare_kernel(
            name: str,
            buffers: Sequence[tuple[str, str]],
            values: Sequence[tuple[str, str]],
            threads: object = 1,
            occupancy: int = 0,
            cluster: int = 1,
            typed: bool = True,  # if not, it serves every dtype, and only one of them declares it
        ) -> Kernel:
            symbol = f"{op.name}_{name}_{instance.name}" if typed else f"{op.name}_{name}"
            namespace = f"for_{instance.name}"
            in_place = bool(op.out_may_be)
            kernel = Kernel(
                symbol, namespace, buffers, values, str(threads), occupancy, cluster, in_place
            )
            kernels.append(kernel)
            return kernel

        def tell_plan(*constants: int) -> str:
            notes.plan_constants[instance.condition(op.declaration)] = constants
            return ""

        own = {
            **context,
            "instance": instance,
            "dtype": instance.dtype.name,
            "dtype_of": {a.name: instance.element(a).name for a in op.declaration.operands},
            "declare_kernel": declare_kernel,
            "tell_plan": tell_plan,
        }
        for name in (name for name, _ in instance.variants if name in own):
            problem = f"{name!r} cannot name a variant: templates have a variable of that name"
            raise AuthorError(problem, op.declaration.path, op.declaration.line)
        text = template.render(own, **dict(instance.variants))
        refuse_faults(
            text, "fault is for the block body of map.j2, rows.j2, reduce.j2 or kernel.j2"
        )
        return typed_literals(text, instance.real)

    with template_errors(implementation.template):
        template = environment.get_template(str(implementation.template))
        if implementation.skeleton:
            every = instances(op.declaration, op.dtypes(backend), op.choices(backend))
            sections = [(instance, section(instance)) for instance in every]
            headers = [header.format(**context) for header in implementation.skeleton.headers]
            text = environment.get_template("lib/unit.j2").render(
                context,
                headers=list(dict.fromkeys(headers + ["lib/faults.h"] * op.has_faults)),
                has_fp8=any(i.element(a).is_fp8 for i in every for a in op.declaration.operands),
                sections=sections,
                kernels=kernels,
            )
            text = confine_macros(text)
        else:
            text = template.render(context)
    prefix = f"{resources.TEMPLATES}{os.sep}"
    text = line_directives(text, prefix) if for_compiler else strip_marks(text)
    return Source(text, kernels, notes)


@cache
def _environment(root: Path, folder: Path) -> jinja2.Environment:
    environment = make_environment(template_folders(root, folder), mark_origins=True)
    environment.globals.update(Kind=Kind, MATHS=MATHS, UNSIGNED=UNSIGNED, product=itertools.product)
    return environment
