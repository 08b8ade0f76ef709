"""Runs one case: the reference, then the op, and compares."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from types import ModuleType
from typing import Any

import numpy as np

from ..backends import backend_named
from ..declare.dtypes import Element
from ..declare.parameters import Parameter
from ..declare.references import Refusal
from ..library import Op
from ..render.sources import render
from .buffers import Guarded, poison, to_numpy
from .case import IN_PLACE, Case
from .difference import Difference, Fault
from .expectation import Expectation, expect, expect_extreme, instance_of, raised
from .gradients import gradient_fault
from .indices import ceilings, with_special_values
from .numbers import numpy_dtype, widened
from .shapes import Shapes, resolve
from .values import draw_values


def generated_ops(package: ModuleType) -> ModuleType:
    """The ops as they were built, which the package's own Python may have wrapped."""
    return getattr(getattr(package, "runtime", None), "ops", package)


class Trial:
    def __init__(
        self, package: ModuleType, op: Op, dtype: Element, device: str, guards: bool = True
    ) -> None:
        self.guards = guards
        self.runtime: Any = getattr(package, "runtime", None)
        self.package = generated_ops(package)
        self.op = op
        self.declaration = op.declaration
        self.dtype = dtype
        self.device = device
        self.backend = device.partition(":")[0]
        self.has_run = False  # on a case that gave the kernel work
        self.refusal: tuple[Case, str] | None = None  # the last one by the op's plan

    def run(self, case: Case) -> Difference | None:
        """How the op fails a case. It cannot fail one that it is not meant to accept."""
        shapes = resolve(self.declaration, case)
        if shapes is None:
            return None
        arguments = self._arguments(case, shapes)
        fault = self._fault(case, shapes, arguments)
        checks_backward = self.backend == "cpu" or "cpu" not in self.op.implementations
        checks_backward &= self.dtype.is_float
        if fault is None and checks_backward and not (case.special or case.extreme):
            fault = gradient_fault(self.op, shapes, arguments, case.seed)
        if fault is None:
            return None
        call = self._describe(case, arguments)
        return Difference(
            self.op.name,
            self.dtype.name,
            self.device,
            str(case),
            call,
            shapes.inputs,
            fault,
            _values(arguments),
        )

    def _arguments(self, case: Case, shapes: Shapes) -> dict[str, Any]:
        op, arguments = self.declaration, dict(case.arguments)
        instance, attempt = instance_of(op, self.dtype, arguments), partial(raised, op, self.dtype)
        instance = replace(instance, overload=(None, *op.overloads)[case.overload])
        for limits in ceilings(op, case, shapes):
            for p in (p for p in op.inputs if p.name in case.operands):
                element = instance.elements(p)[-case.operands[p.name].wide]
                shape, ceiling = shapes.inputs[p.name], limits.get(p.name)
                arguments[p.name] = draw_values(op, case, p, shape, element, ceiling)
            if not limits or not isinstance(attempt(arguments), IndexError):
                break
        return with_special_values(op, case, arguments, attempt)

    def _fault(self, case: Case, shapes: Shapes, arguments: dict[str, Any]) -> Fault | None:
        try:
            expected = (expect_extreme if case.extreme else expect)(
                self.declaration, self.dtype, arguments
            )
        except Refusal:
            return None
        except Exception as error:
            if case.extreme:
                return None
            if any(0 in shape or not shape for shape in shapes.inputs.values()):
                return None  # much of NumPy refuses empty and 0-d arrays
            return Fault(f"the reference raised {error!r}; state what it needs in requires=")
        if self._has_empty_rows(shapes, expected):
            return None
        for result, shape in zip(expected[::-1], shapes.results[::-1], strict=False):
            if result.exact.shape != shape:
                return Fault(
                    f"the signature gives {result.name} the shape {list(shape)}, "
                    f"and the reference {list(result.exact.shape)}"
                )
        try:
            got, fault = self._call(self.device, case, arguments, expected)
            self.has_run |= any(result.exact.size for result in expected)
            fault = fault or _first_fault(expected, got)
            if fault or not self._must_match_cpu(expected):
                return fault
            on_cpu, fault = self._call("cpu", case, arguments, expected)
        except Exception as error:
            if hasattr(error, "_refused_by_plan") and self._may_refuse:
                self.refusal = case, str(error)
                return None
            if isinstance(error, NotImplementedError) and self.declaration.architectures:
                raise  # NotCovered: this GPU is not among them
            if isinstance(error, ValueError) and not all(np.all(e.counts) for e in expected):
                return None  # a fault, where the reference is not finite either
            return Fault(f"the op raised {type(error).__name__}: {error}")
        if fault:
            return replace(fault, problem=f"on the CPU, {fault.problem}")
        same = [replace(e, exact=widened(on_cpu[e.name]), allowed=None) for e in expected]
        fault = _first_fault(same, got)
        return fault and replace(fault, problem="the op is exact, but its bits are not the CPU's")

    @cached_property
    def _may_refuse(self) -> bool:
        """Whether the plan is meant to reject some calls that the declaration allows."""
        skeleton = self.op.implementations[self.backend].skeleton
        has_own_plan = self.op.plan and not (skeleton and skeleton.plan)
        if has_own_plan or self.op.launches_product(self.backend):
            return True
        own = replace(self.op, selected=(self.dtype,))
        return render(own, backend_named(self.backend)).notes.has_requirements

    def _has_empty_rows(self, shapes: Shapes, expected: list[Expectation]) -> bool:
        """A skeleton may refuse to give a result that has no elements to run its body on."""
        refuses = any(skeleton and skeleton.needs_elements for skeleton in self.op.skeletons)
        is_empty = 0 in shapes.inputs.get(self.declaration.inputs[0].name, ())
        return refuses and is_empty and any(result.exact.size for result in expected)

    def _must_match_cpu(self, expected: list[Expectation]) -> bool:
        """An exact op that has an error bound may differ from the reference, but alike on all."""
        inexact = any(expectation.allowed is not None for expectation in expected)
        has_peer = self.backend != "cpu" and "cpu" in self.op.implementations
        return self.declaration.fidelity == "exact" and inexact and has_peer

    def _call(
        self, device: str, case: Case, arguments: Mapping[str, Any], expected: list[Expectation]
    ) -> tuple[dict[str, Any], Fault | None]:
        """The outputs by name, and any breach of the rules for memory."""
        op = self.declaration
        results = expected[len(expected) - len(op.results) :]
        homes = self._homes(case, arguments, results)
        written = {*homes.values(), *(p.name for p in op.inputs if p.written)}
        buffers = {
            name: Guarded(
                self.package, device, arguments[name], operand.view, name in written, self.guards
            )
            for name, operand in case.operands.items()
        }
        keywords = {**arguments, **{name: buffer.array for name, buffer in buffers.items()}}
        keywords |= self._caches(device, case, arguments)
        outs = []
        for result in results if case.out else ():
            if result.name in homes:
                buffers[result.name] = buffers.pop(homes[result.name])
            else:
                blank = poison(result.exact.shape, numpy_dtype(result.element))
                view = "dense" if case.out == IN_PLACE else str(case.out)
                buffers[result.name] = Guarded(
                    self.package, device, blank, view, written=True, guards=self.guards
                )
            outs.append(buffers[result.name].array)
        if outs:
            keywords["out"] = outs[0] if len(outs) == 1 else tuple(outs)

        returned = getattr(self.package, op.name)(**keywords)
        returned = [returned] if len(results) == 1 else list(returned) if results else []
        if any(array is not out for array, out in zip(returned, outs, strict=False)):
            return {}, Fault("the op did not return its out")
        got = {}
        if not outs:
            got = {r.name: to_numpy(array) for r, array in zip(results, returned, strict=True)}
        for name, buffer in buffers.items():
            got[name], fault = buffer.read_back(name)
            if fault:
                return {}, fault
        return got, None

    def _caches(self, device: str, case: Case, arguments: Mapping[str, Any]) -> dict[str, Any]:
        make = next((s.caches for s in self.op.skeletons if s and s.caches), None)
        return make(self.declaration, self.runtime, device, case.seed, arguments) if make else {}

    def _homes(
        self, case: Case, arguments: Mapping[str, Any], results: list[Expectation]
    ) -> dict[str, str]:
        """The input that each result is to overwrite."""
        if case.out != IN_PLACE:
            return {}
        homes: dict[str, str] = {}
        for p in self.declaration.inputs:
            operand = case.operands.get(p.name)
            if p.name not in self.op.out_may_be or not operand or operand.view == "repeated":
                continue
            kind = arguments[p.name].shape, arguments[p.name].dtype
            for declared, result in zip(self.declaration.results, results, strict=True):
                fits = kind == (result.exact.shape, numpy_dtype(result.element))
                if fits and result.name not in homes and self._may_share(p, declared):
                    homes[result.name] = p.name
                    break
        return homes

    def _may_share(self, source: Parameter, result: Parameter) -> bool:
        if source.name in self.declaration.out_may_be:
            return source.pattern.element == result.pattern.element
        theirs, its = {*source.pattern.terms}, {*result.pattern.terms}
        if not (theirs <= its or its <= theirs):  # their shapes are equal only by chance
            return False
        order = [term for term in result.pattern.terms if term in source.pattern.terms]
        return order == [term for term in source.pattern.terms if term in order]

    def _describe(self, case: Case, arguments: Mapping[str, Any]) -> str:
        def spell(name: str, value: Any) -> str:
            if not isinstance(value, np.ndarray):
                return f"{name}={value!r}"
            view = case.operands[name].view
            return f"{name}={value.dtype}{list(value.shape)} {view}".removesuffix(" dense")

        parts = [spell(*entry) for entry in arguments.items()]
        return f"{self.op.name}({', '.join(parts + [f'out={case.out}'] * bool(case.out))})"


def _values(arguments: Mapping[str, Any]) -> str:
    short = {k: v for k, v in arguments.items() if isinstance(v, np.ndarray) and 0 < v.size <= 6}
    return ", ".join(
        f"{name}=[{', '.join(map(_spell, widened(array).ravel().tolist()))}]"
        for name, array in short.items()
    )


def _spell(number: float) -> str:
    return f"{number:.8g}" if isinstance(number, float) else str(number)


def _first_fault(expected: list[Expectation], got: Mapping[str, Any]) -> Fault | None:
    faults = (expectation.fault_in(got[expectation.name]) for expectation in expected)
    return next(filter(None, faults), None)
