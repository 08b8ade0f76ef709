"""The element types, read from their rows in csrc/core/dtype_rows.h, in the order of kw::DType."""

import math
import re
from dataclasses import dataclass
from typing import Any

from .. import resources
from ..errors import AuthorError

# An author's own name may hide any other type's, so generated code says kw:: before those.
_RESERVED = ("f16", "bf16", "f32", "f64", "i32", "i64", "u16", "u32", "u64", "bool")


@dataclass(frozen=True)
class Element:
    enumerator: str  # of kw::DType
    name: str  # as declarations and kernels spell it
    numpy: str
    family: str  # a kw::Family
    size: int
    digits: int = 0  # bits of significand; 0 for an integer
    min_exponent: int = 0  # of the smallest normal number
    largest: float = 0  # of a float's finite numbers

    @property
    def cpp(self) -> str:
        """Its type in generated code."""
        return self.name if self.name in _RESERVED else f"kw::{self.name}"

    @property
    def is_float(self) -> bool:
        return self.family in ("ieee", "fp8")

    @property
    def is_narrow_float(self) -> bool:
        """It only stores, and is computed in f32."""
        return self.is_float and self != self.acc

    @property
    def is_fp8(self) -> bool:
        return self.family == "fp8"

    @property
    def is_half(self) -> bool:
        return self.is_narrow_float and not self.is_fp8

    @property
    def is_integer(self) -> bool:
        return self.family in ("integer", "natural")

    @property
    def is_bool(self) -> bool:
        return self.family == "flag"

    @property
    def acc(self) -> "Element":
        """The type that arithmetic on this one is done in."""
        return ELEMENTS[f"{'f' if self.is_float else 'i'}{max(32, 8 * self.size)}"]

    @property
    def real(self) -> "Element":
        """The type of floating literals and `float` parameters where this is `T`."""
        return self.acc if self.is_float else ELEMENTS["f32"]

    @property
    def bits(self) -> "Element":
        """The integer type that stands for this one in an op that only moves data."""
        return next(e for e in (*DTYPES, *UNSIGNED) if e.is_integer and e.size == self.size)

    @property
    def epsilon(self) -> float:
        return 2.0 ** (1 - self.digits)

    @property
    def has_infinity(self) -> bool:
        return self.is_float and math.frexp(self.largest)[1] == 2 - self.min_exponent

    @property
    def range(self) -> tuple[int, int]:
        """The least and greatest values of an integer or a bool."""
        count = 2 if self.is_bool else 256**self.size
        return (-count // 2, count // 2 - 1) if self.family == "integer" else (0, count - 1)


def _read_row(row: str) -> Element:
    enumerator, name, numpy, family, *numbers = (cell.strip(' "') for cell in row.split(","))
    size, digits, min_exponent = map(int, numbers[:3])
    return Element(enumerator, name, numpy, family, size, digits, min_exponent, float(numbers[3]))


_ROWS = (resources.CSRC / "core" / "dtype_rows.h").read_text(encoding="utf-8")
DTYPES = tuple(map(_read_row, re.findall(r"^KW_DTYPE\((.*)\)", _ROWS, re.MULTILINE)))
ELEMENTS = {element.name: element for element in DTYPES}
FLOATS = tuple(element for element in DTYPES if element.family == "ieee")  # the default `dtypes`
# Kernels have these too, but no array does.
UNSIGNED = tuple(Element("", f"u{8 * n}", f"uint{8 * n}", "natural", n) for n in (2, 4, 8))


def dtype_named(name: object) -> Element:
    """The type that "f16", "float16" or NumPy's own dtype stands for."""
    spelling = getattr(name, "__name__", None) or str(name)
    for element in DTYPES:
        if spelling in (element.name, element.numpy):
            return element
    raise AuthorError(f"unknown dtype {spelling!r}; the dtypes are {', '.join(ELEMENTS)}")


def dtypes_named(names: Any) -> tuple[Element, ...]:
    """Those that a name or a list stands for, in which "all" and "floats" are groups."""
    chosen: set[Element] = set()
    for name in [names] if isinstance(names, str) else names:
        chosen.update({"all": DTYPES, "floats": FLOATS}.get(str(name)) or [dtype_named(name)])
    if not chosen:
        raise AuthorError("dtypes is empty")
    return tuple(element for element in DTYPES if element in chosen)
