"""A case is one call, described in full. Its id is that description as one shell word."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..declare.declaration import Declaration
from ..declare.parameters import Kind, Parameter
from ..errors import AuthorError
from .views import VIEWS

IN_PLACE = "in_place"  # a value of `Case.out`: results overwrite inputs of their shape and dtype
BROADCASTS = ("row", "column", "scalar")
EXTREMES = ("large", "huge", "tiny", "mixed", "offset", "vast", "minute")


@dataclass(frozen=True)
class Operand:
    """How an array argument is given."""

    view: str = "dense"
    broadcast: str | None = None  # which of the "..." axes it keeps: the last, the others or none
    wide: bool = False  # of the second type, where the signature has two, as in "T|acc"


@dataclass(frozen=True)
class Case:
    sizes: Mapping[str, int | tuple[int, ...]]  # by their names in the signature
    arguments: Mapping[str, Any]  # an Operand for each array; a parameter left out has its default
    out: str | None = None  # a view, or IN_PLACE
    special: bool = False  # zeros, infinities and NaN are mixed into the values
    sample: int | None = None  # the declaration's sample that holds some of the arrays
    seed: int = 0
    extreme: str | None = (
        None  # the kind of values that arrays with no domain have: see extremes.py
    )
    overload: int = 0  # which of the declaration's it takes, counted from 1

    @property
    def operands(self) -> dict[str, Operand]:
        return {name: value for name, value in self.arguments.items() if isinstance(value, Operand)}

    def __str__(self) -> str:
        fields = [f"@{name}={_spell(size)}" for name, size in self.sizes.items()]
        fields += [f"{name}={_spell(value)}" for name, value in self.arguments.items()]
        fields += [f"out={self.out}"] if self.out else []
        fields += ["+special"] if self.special else []
        fields += [f"+{self.extreme}"] if self.extreme else []
        fields += [] if self.sample is None else [f"+sample={self.sample}"]
        fields += [f"+overload={self.overload}"] if self.overload else []
        return ",".join([*fields, f"+seed={self.seed}"])


def _spell(value: object, separator: str = "x") -> str:
    if isinstance(value, Operand):
        return ".".join(filter(None, (value.view, value.broadcast, "acc" if value.wide else None)))
    if isinstance(value, tuple | list):
        entries = [_spell(entry, ":") for entry in value]
        return separator.join(entries) + separator * (len(entries) < 2)
    return str(value)


def parse_case(text: str, op: Declaration) -> Case:
    """The case that has this id."""
    fields = {key: value for key, _, value in (field.partition("=") for field in text.split(","))}
    try:
        sizes = {}
        for name in (name for name in op.symbols if name not in op.derived):
            sizes[name] = _read_integers(fields.pop(f"@{name}"))
            if isinstance(sizes[name], tuple) != op.symbols[name]:
                raise ValueError(f"@{name} has the wrong number of sizes")
        case = Case(
            sizes,
            {
                p.name: _read_argument(p, fields.pop(p.name))
                for p in op.parameters
                if p.required or p.name in fields
            },
            out=fields.pop("out", None),
            special=fields.pop("+special", None) is not None,
            sample=range(len(op.samples))[int(fields.pop("+sample"))]
            if "+sample" in fields
            else None,
            seed=int(fields.pop("+seed")),
            extreme=next((kind for kind in EXTREMES if fields.pop(f"+{kind}", None) == ""), None),
            overload=range(len(op.overloads) + 1)[int(fields.pop("+overload", 0))],
        )
        if fields or case.out not in (None, IN_PLACE, *VIEWS):
            raise ValueError(f"{next(iter(fields), case.out)} is unknown")
    except KeyError as error:
        raise AuthorError(f"{text!r} is not a case of {op.name}: it lacks {error}") from None
    except (ValueError, IndexError) as error:
        raise AuthorError(f"{text!r} is not a case of {op.name}: {error}") from None
    return case


def _read_integers(text: str) -> Any:
    for separator in "x:":
        if separator in text:
            return tuple(_read_integers(entry) for entry in text.split(separator) if entry)
    return int(text)


def _read_argument(parameter: Parameter, text: str) -> Any:
    if text == "None":
        return None
    view, *marks = text.split(".")
    match parameter.kind:
        case Kind.array if view in VIEWS:
            if not set(marks) <= {*BROADCASTS, "acc"}:
                raise ValueError(f"{text} is unknown")
            return Operand(view, next((m for m in marks if m != "acc"), None), "acc" in marks)
        case Kind.array | Kind.real | Kind.number:
            if text in ("False", "True"):
                return text == "True"
            return int(text) if text.removeprefix("-").isdecimal() else float(text)
        case Kind.triple:
            return tuple(map(float, text.split("x")))
        case Kind.flag:
            return text == "True"
        case Kind.choice | Kind.dtype:
            return text
    return _read_integers(text)
