"""The element types. Their order is that of `kw::DType` in csrc/core/dtype.h."""

from dataclasses import dataclass

from ..errors import AuthorError


@dataclass(frozen=True)
class Element:
    name: str  # as declarations and kernels spell it
    numpy: str
    size: int
    digits: int = 0  # bits of significand; 0 for an integer
    min_exponent: int = 0  # of the smallest normal number

    @property
    def acc(self) -> "Element":
        """The type that arithmetic on this one is done in."""
        return ELEMENTS["f64" if self.size == 8 else "f32"]

    @property
    def epsilon(self) -> float:
        return 2.0 ** (1 - self.digits)


ELEMENTS = {
    element.name: element
    for element in (
        Element("f16", "float16", 2, 11, -14),
        Element("bf16", "bfloat16", 2, 8, -126),
        Element("f32", "float32", 4, 24, -126),
        Element("f64", "float64", 8, 53, -1022),
        Element("i32", "int32", 4),
        Element("i64", "int64", 8),
    )
}
FLOATS = tuple(element for element in ELEMENTS.values() if element.digits)


def float_named(name: object) -> Element:
    """The floating type that "f16", "float16" or NumPy's own dtype stands for."""
    spelling = getattr(name, "__name__", None) or str(name)
    for element in FLOATS:
        if spelling in (element.name, element.numpy):
            return element
    known = ", ".join(element.name for element in FLOATS)
    raise AuthorError(f"unknown dtype {spelling!r}; the dtypes are {known}")
