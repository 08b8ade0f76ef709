"""An op's overloads: other element types for some of its arrays, each compiled separately."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import AuthorError
from .dtypes import FLOATS, Element, dtypes_named
from .parameters import Parameter

_TYPES = ("T", "acc", *(dtype.name for dtype in FLOATS))


@dataclass(frozen=True)
class Overload:
    number: int  # from 1
    dtypes: tuple[Element, ...]  # the values of T for which it holds
    elements: tuple[tuple[str, str], ...]  # arrays' names, each with its element type

    def element_of(self, array: Parameter) -> str:
        return dict(self.elements).get(array.name, array.pattern.element)

    def needs(self, array: Parameter) -> bool:
        """Whether it serves only calls that give this input."""
        own = self.element_of(array)
        return "|" not in own and own not in array.pattern.element.split("|")


def read_overloads(
    stated: Sequence[Mapping[str, Any]], dtypes: Sequence[Element], arrays: Sequence[Parameter]
) -> tuple[Overload, ...]:
    if not all(isinstance(entry, Mapping) and "T" in entry for entry in stated):
        raise AuthorError('overloads is a list of dicts, as in [{"T": "f32", "weight": "f16"}]')
    first = next((a for a in arrays if a.pattern.element == "T" and a.read), None)
    free = {a.name: a for a in arrays if a is not first and a.pattern.element in ("T", "T|acc")}
    overloads = []
    for number, entry in enumerate(stated, 1):
        own = dtypes_named(entry["T"])
        if not first or first.may_be_absent or not {*own} <= {*dtypes} & {*FLOATS}:
            raise AuthorError("overloads: T is one of the op's floats, and an input's type")
        elements = {name: text for name, text in entry.items() if name != "T"}
        for name, text in elements.items():
            if name not in free or free[name].or_number:
                raise AuthorError(f"overloads: {name!r} is none of {', '.join(free)}")
            if (text if free[name].written else str(text).removesuffix("|acc")) not in _TYPES:
                allowed = ", ".join(_TYPES) + ', each perhaps with "|acc"' * free[name].read
                raise AuthorError(f"overloads: {name} may be {allowed}; not {text!r}")
        overloads.append(Overload(number, own, tuple(elements.items())))
        needed = {elements[a.name] for a in arrays if a.read and overloads[-1].needs(a)}
        if not needed or any({t.name, "acc" * (t == t.acc), "T"} & needed for t in own):
            raise AuthorError("overloads: each gives some input a single type that is not T")
    return tuple(overloads)
