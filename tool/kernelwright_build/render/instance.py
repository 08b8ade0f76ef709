"""An instance is one choice of types and variants, for which an op's kernels are written out."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ..declare.declaration import Declaration
from ..declare.dtypes import ELEMENTS, Element
from ..declare.overloads import Overload
from ..declare.parameters import Kind, Parameter
from ..declare.signature import INDEX


@dataclass(frozen=True)
class Instance:
    dtype: Element  # T; an integer of its size if the op only moves data
    chosen: Element | None = None  # the value of the op's DType parameter, unless that is T
    variants: tuple[tuple[str, int], ...] = ()  # each integer Literal's name and value
    overload: Overload | None = None

    @property
    def name(self) -> str:
        """What its kernels' symbols end with, as in csrc/core/launch.cpp."""
        types = [element.name for element in (self.dtype, self.chosen) if element]
        overload = [f"overload{self.overload.number}"] if self.overload else []
        return "_".join([*(str(value) for _, value in self.variants), *overload, *types])

    @property
    def acc(self) -> Element:
        return self.dtype.acc

    @property
    def real(self) -> Element:
        return self.dtype.real

    def elements(self, operand: Parameter) -> list[Element]:
        """The one or two types that an operand may have."""
        text = self.overload.element_of(operand) if self.overload else operand.pattern.element
        named = {"T": self.dtype, "acc": self.acc} | ELEMENTS
        found = (named.get(name, self.chosen or self.dtype) for name in text.split("|"))
        return list(dict.fromkeys(found))

    def element(self, operand: Parameter) -> Element:
        return self.elements(operand)[0]

    def may_be_wide(self, operand: Parameter) -> bool:
        """Whether a call may give it in a second type: its value type, or for a mask bool."""
        return len(self.elements(operand)) > 1

    def value(self, operand: Parameter) -> Element:
        """The type in which a body sees an operand's elements."""
        element = self.element(operand)
        if operand.pattern.element == INDEX:
            return ELEMENTS["i64"]
        if operand.pattern.element == "bool" or (element.is_bool and element != self.dtype):
            return element
        return self.acc if element.is_float and self.dtype.is_float else element.acc

    def held(self, operand: Parameter) -> Element:
        """The type in which a GPU's registers hold an input that has been loaded."""
        return self.value(operand) if self.may_be_wide(operand) else self.element(operand)

    def value_type(self, operand: Parameter) -> str:
        """The same, as generated code spells it."""
        return "acc" if self.value(operand) == self.acc else self.value(operand).cpp

    def condition(self, op: Declaration) -> str:
        """The C++ that says whether `call` runs this instance."""
        tests = [f"call.dtype == DType::{self.dtype.enumerator}"]
        if op.moves_data:
            tests = [f"size_of(call.dtype) == {self.dtype.size}"]
        if self.chosen:
            tests.append(f"call.chosen == DType::{self.chosen.enumerator}")
        if op.overloads:
            tests.append(f"call.overload == {self.overload.number if self.overload else 0}")
        places = [parameter.name for parameter in op.parameters]
        tests += [f"call.arguments[{places.index(k)}].integer == {v}" for k, v in self.variants]
        return " && ".join(tests)


def instances(
    op: Declaration, dtypes: Sequence[Element], choices: Sequence[Element]
) -> list[Instance]:
    """For these values of T, and of any DType parameter."""
    if op.moves_data:
        dtypes = list(dict.fromkeys(dtype.bits for dtype in dtypes))
    settings = [[(p.name, value) for value in p.variants] for p in op.of_kind(Kind.variant)]
    return [
        Instance(dtype, chosen, variants, overload)
        for dtype in dtypes
        for overload in (None, *(o for o in op.overloads if dtype in o.dtypes))
        for chosen in (choices if op.converts else [None])
        for variants in itertools.product(*settings)
    ]
