"""A small call of any op, made from its declaration."""

from dataclasses import replace

import numpy as np
from harness.installed import on_skeleton
from kernelwright_build.check.expectation import instance_of
from kernelwright_build.check.generation import generate_cases
from kernelwright_build.check.numbers import rounded
from kernelwright_build.check.shapes import resolve
from kernelwright_build.check.values import draw_values
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.declare.parameters import Kind

F32 = ELEMENTS["f32"]


def takes_one_block(op):
    """Whether the same array of type T suits all that the op needs, choices apart."""
    needed = [p for p in op.declaration.parameters if p.required]
    first = op.declaration.inputs[0].pattern.terms
    return all(
        p.kind in (Kind.choice, Kind.dtype) or (p.pattern.element, p.pattern.terms) == ("T", first)
        for p in needed
    )


def arguments_of(op, dtype=F32, seed=0):
    """Keywords with NumPy arrays, of which the first is not C-ordered if it has three axes or more.

    They are a case of the checker's, or one block for each of a loop's arrays. `seed` changes only
    the values, and not those that stand in the declaration's samples.
    """
    declaration = op.declaration
    dtype = (
        dtype if dtype in declaration.dtypes else min(declaration.dtypes, key=lambda d: d.is_fp8)
    )
    if op.name in on_skeleton("map", "rows", "reduce") and takes_one_block(op):
        random = np.random.default_rng(seed)
        arrays = {
            p.name: rounded(random.normal(size=(3, 4, 5)), dtype).transpose(2, 0, 1)
            for p in declaration.inputs
            if p.required
        }
        if op.name in ("log", "sqrt"):  # NaN would not compare equal
            arrays = with_arrays(np.abs, arrays)
        choices = {
            p.name: p.choices[-1] for p in declaration.parameters if p.choices and p.required
        }
        other = "i8" if op.name == "quantize" else "f16"
        return arrays | choices | {p.name: other for p in declaration.of_kind(Kind.dtype)}
    cases = generate_cases(op, [dtype], dtype, 0, "quick")
    case = next(case for case in cases if resolve(declaration, case).largest > 8)
    arguments = arguments_in(op, dtype, replace(case, seed=case.seed + seed))
    first = declaration.inputs[0].name
    if arguments[first].ndim > 2:
        arguments[first] = np.moveaxis(np.moveaxis(arguments[first], 1, -1).copy(), -1, 1)
    return arguments


def instance_in(op, dtype, case):
    instance = instance_of(op.declaration, dtype, case.arguments)
    return replace(instance, overload=(None, *op.declaration.overloads)[case.overload])


def arguments_in(op, dtype, case):
    """The keywords of one of the checker's cases, with C-ordered NumPy arrays."""
    declaration, arguments = op.declaration, dict(case.arguments)
    instance, shapes = instance_in(op, dtype, case), resolve(declaration, case).inputs
    for p in (p for p in declaration.inputs if p.name in shapes):
        element = instance.elements(p)[-case.operands[p.name].wide]
        arguments[p.name] = draw_values(declaration, case, p, shapes[p.name], element)
    return arguments


def with_arrays(convert, arguments):
    """The same keywords, with each array passed through `convert`."""
    return {k: convert(v) if isinstance(v, np.ndarray) else v for k, v in arguments.items()}


def outputs_of(op, arguments, returned):
    """Every array that a call wrote: the arguments that it updates, and then its results."""
    updated = [arguments.get(p.name) for p in op.declaration.inputs if p.written]
    results = returned if isinstance(returned, tuple) else [returned]
    return [array for array in (*updated, *results) if array is not None]
