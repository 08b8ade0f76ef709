"""The arrays that a body indexes: the op's own, workspaces, and dynamic shared memory."""

from dataclasses import dataclass

from ...declare.dtypes import ELEMENTS, UNSIGNED, Element
from ...declare.parameters import Parameter
from ...declare.signature import Pattern, Term, parse_signature
from ...errors import AuthorError
from ...render.instance import Instance

MOST_STRUCT_BYTES = 64  # MOST_STATE_BYTES of lib/reduce/block.h


@dataclass(frozen=True)
class Array:
    name: str
    element: str  # the C++ type that it stores
    value: str | None  # and that of its elements in a body; None for a struct
    size: int  # the bytes of an element; for a struct, the most that it may have
    terms: tuple[Term, ...]
    first_term: int  # in KernelLayout::terms
    operand: Parameter | None = None
    held: Element | None = None  # the elements of its vectors
    view_of: Parameter | None = None  # where it has no operand and is no workspace
    repeats_rows: bool = False  # where its rows are broadcast, TMA loads only the first

    @property
    def written(self) -> bool:
        owner = self.operand or self.view_of
        return owner.written if owner else True

    @property
    def pointee(self) -> str:
        return self.element if self.written else f"const {self.element}"

    @property
    def shape(self) -> list[str]:
        """An expression for each term's size."""
        return [f"prod({term.text})" if term.many else f"({term.text})" for term in self.terms]


def operand_array(operand: Parameter, instance: Instance, first_term: int) -> Array:
    element, value = instance.element(operand), instance.value_type(operand)
    terms = operand.pattern.terms
    is_widened = instance.may_be_wide(operand) or operand.or_number
    held = instance.value(operand) if is_widened else element
    return Array(operand.name, element.cpp, value, element.size, terms, first_term, operand, held)


def read_arrays(what: str, text: str) -> list[Pattern]:
    """The patterns of "counts: i32[tiles, 256], keys: u32[n]"."""
    patterns = parse_signature(f"T[] -> {text}")[1]
    for pattern in patterns:
        if not pattern.name or "|" in pattern.element or any(t.many for t in pattern.terms):
            raise AuthorError(
                f"{what}: each has a name, a type and single sizes, as in counts: i32[prod(...), 8]"
            )
    return patterns


def scratch_array(pattern: Pattern, instance: Instance, first_term: int) -> Array:
    assert pattern.name
    named: dict[str, Element] = {"T": instance.dtype, "acc": instance.acc}
    element = (named | ELEMENTS | {e.name: e for e in UNSIGNED}).get(pattern.element)
    if not element:
        size, terms = MOST_STRUCT_BYTES, pattern.terms
        return Array(pattern.name, pattern.element, None, size, terms, first_term)
    value = (element if element.is_bool or element.size >= 4 else element.acc).cpp
    size, terms = element.size, pattern.terms
    return Array(pattern.name, element.cpp, value, size, terms, first_term, held=element)
