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
from ..declare.dtypes import ELEMENTS, Element
from ..declare.parameters import Kind, Parameter
from ..library import Op, template_folders
from ..skeletons import Notes
from .literals import typed_literals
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
class Instance:
    """One choice of element types, for which an op's kernels are written out."""

    dtype: Element
    chosen: Element | None = None  # the value of the op's DType parameter

    @property
    def name(self) -> str:
        return "_".join(element.name for element in (self.dtype, self.chosen) if element)

    @property
    def acc(self) -> Element:
        return self.dtype.acc

    def element(self, operand: Parameter) -> Element:
        """An operand's type; T for one that may be T or acc."""
        named = {"T": self.dtype, "T|acc": self.dtype, "acc": self.acc, **ELEMENTS}
        return named.get(operand.pattern.element, self.chosen or self.dtype)

    def may_be_wide(self, operand: Parameter) -> bool:
        return operand.pattern.element == "T|acc" and self.dtype != self.acc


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


def instances(op: Op, backend: Backend) -> list[Instance]:
    dtypes = op.dtypes(backend)
    if op.declaration.of_kind(Kind.dtype):
        return [Instance(*pair) for pair in itertools.product(dtypes, dtypes)]
    return [Instance(dtype) for dtype in dtypes]


def render(op: Op, backend: Backend, *, for_compiler: bool = True) -> Source:
    """The op's source in each of its dtypes. A compiler's copy has `#line` directives."""
    implementation = op.implementations[backend.name]
    environment = _environment(op.root, implementation.template.parent)
    kernels: list[Kernel] = []
    notes = Notes(op.name, op.plan is not None)
    hooks = implementation.skeleton.hooks if implementation.skeleton else ()
    context = {
        **{hook.__name__: hook for hook in hooks},
        "kw_notes": notes,
        "declare_fault": notes.declare_fault,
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
            everywhere: bool = True,  # if not, it is in no table, so the simulator leaves it out
            typed: bool = True,  # if not, it serves every dtype, and only one of them declares it
        ) -> Kernel:
            symbol = f"{op.name}_{name}_{instance.name}" if typed else f"{op.name}_{name}"
            namespace = f"for_{instance.name}"
            kernel = Kernel(
                symbol, namespace, buffers, values, str(threads), occupancy, cluster, op.in_place
            )
            if everywhere:
                kernels.append(kernel)
            return kernel

        def tell_plan(*constants: int) -> str:
            notes.plan_constants[instance.dtype.name] = constants
            return ""

        text = template.render(
            context,
            instance=instance,
            dtype=instance.dtype.name,
            declare_kernel=declare_kernel,
            tell_plan=tell_plan,
        )
        return typed_literals(text, instance.acc)

    with template_errors(implementation.template):
        template = environment.get_template(str(implementation.template))
        if implementation.skeleton:
            sections = [(instance, section(instance)) for instance in instances(op, backend)]
            headers = [header.format(**context) for header in implementation.skeleton.headers]
            unit = environment.get_template("lib/unit.j2")
            text = unit.render(context, headers=headers, sections=sections, kernels=kernels)
        else:
            text = template.render(context)
    prefix = f"{resources.TEMPLATES}{os.sep}"
    text = line_directives(text, prefix) if for_compiler else strip_marks(text)
    return Source(text, kernels, notes)


@cache
def _environment(root: Path, folder: Path) -> jinja2.Environment:
    environment = make_environment(template_folders(root, folder), mark_origins=True)
    environment.globals.update(Kind=Kind, MATHS=MATHS, product=itertools.product)
    return environment
