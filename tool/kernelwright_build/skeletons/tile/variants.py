"""Reads the block `variants`: tile sizes and settings, by target and dtype."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from ...backends import BACKENDS
from ...declare.dtypes import ELEMENTS, FLOATS
from ...render.source_map import mistake_in, strip_marks
from ...syntax import parse_expression

HOPPER = "sm_90a"
BYTES = tuple(ELEMENTS[name] for name in ("i8", "f8e4m3", "f8e5m2"))  # that a product takes
DTYPES = (*FLOATS, *BYTES)  # that T may be
SETTINGS = {"warps": 4, "stages": 0, "ping_pong": 0}  # with 0 stages, it has as many as fit

_MOST_CANDIDATES = 1000
_TARGETS = (HOPPER, *BACKENDS)
_DTYPES = tuple(dtype.name for dtype in DTYPES)
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
}


@dataclass(frozen=True)
class Line:
    labels: frozenset[str]
    condition: str  # a launch expression, or ""
    values: dict[str, str]
    marked: str

    def serves(self, target: str, dtype: str) -> bool:
        """Only a line that names sm_90a serves that."""
        targets, dtypes = self.labels & {*_TARGETS}, self.labels & {*_DTYPES}
        return target in (targets or BACKENDS) and dtype in (dtypes or _DTYPES)


@dataclass(frozen=True)
class Choice:
    """What holds for one target and dtype."""

    constants: dict[str, int]
    settings: dict[str, int]
    listed: dict[str, int]  # those of either kind for which the template lists several values
    marked: str  # the line to blame
    condition: str

    def ping_pong_on(self, target: str) -> int:
        """It takes two warpgroups."""
        return self.settings["ping_pong"] * (target == HOPPER and self.settings["warps"] > 4)

    def has(self, values: Mapping[str, int]) -> bool:
        return values.items() <= (self.constants | self.settings).items()


def evaluate(text: str, known: Mapping[str, int], marked: str) -> int:
    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return int(number)
            case ast.Name(id=name) if name in known:
                return known[name]
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                return _ARITHMETIC[type(sign)](value(left), value(right))
        raise SyntaxError

    try:
        return value(parse_expression(text))
    except (SyntaxError, ZeroDivisionError):
        names = ", ".join(known) or "none"
        problem = f"{text.strip()!r} is not arithmetic on numbers and constants, which are {names}"
        raise mistake_in(problem, marked) from None


def read_lines(block: str) -> list[Line]:
    lines = []
    for marked in block.split("\n"):
        labels, _, text = strip_marks(marked).partition("//")[0].rpartition(":")
        if not (labels + text).strip():
            continue
        labels, condition = [*re.split(r"\bif\b", labels, maxsplit=1), ""][:2]
        if condition and "|" in text:
            raise mistake_in("a line with a condition lists no candidates", marked)
        for label in sorted({*labels.split()} - {*_TARGETS, *_DTYPES}):
            known = ", ".join((*_TARGETS, *_DTYPES))
            raise mistake_in(f"{label!r} is no target or dtype; those are {known}", marked)
        pairs = [re.fullmatch(r"\s*(\w+)\s*=(.+)", entry) for entry in text.split(",")]
        if not all(pairs):
            raise mistake_in("a variant is written as in `cuda f16: BM=128, BN=64`", marked)
        values = {pair[1]: pair[2] for pair in pairs if pair}
        for name in values:
            if name not in SETTINGS and not name[0].isupper():
                problem = f"{name!r} is none of {', '.join(SETTINGS)}; a constant has a capital"
                raise mistake_in(problem, marked)
        lines.append(Line(frozenset(labels.split()), condition.strip(), values, marked))
    return lines


def candidates(
    lines: list[Line], target: str, dtype: str, known: Mapping[str, int]
) -> tuple[list[Choice], list[Choice]]:
    """The choices that have a condition, and the candidates for other calls, the default first.

    Those are from the first labelled line that serves and has no condition, which sm_90a needs.
    """
    common = [line for line in lines if not (line.labels or line.condition)]
    conditional: list[Choice] = []
    for line in (line for line in lines if line not in common and line.serves(target, dtype)):
        if not line.condition:
            return conditional, _combinations([*common, line], known)
        conditional.append(_combinations([*common, line], known)[0])
    return conditional, [] if target == HOPPER else _combinations(common, known)


def _combinations(used: list[Line], known: Mapping[str, int]) -> list[Choice]:
    found: list[dict[str, int]] = [{}]
    listed = []
    for name, last in {name: line for line in used for name in line.values}.items():
        texts = last.values[name].split("|")
        listed += [name] * (len(texts) > 1)
        found = [
            values | {name: value}
            for values in found
            for value in dict.fromkeys(evaluate(t, {**known, **values}, last.marked) for t in texts)
        ]
        if len(found) > _MOST_CANDIDATES:
            raise mistake_in(f"this makes over {_MOST_CANDIDATES} candidates", last.marked)
    return [
        Choice(
            {name: value for name, value in values.items() if name not in SETTINGS},
            {name: values.get(name, default) for name, default in SETTINGS.items()},
            {name: values[name] for name in listed},
            used[-1].marked if used else "",
            used[-1].condition if used else "",
        )
        for values in found
    ]


def check_settings(choice: Choice, target: str) -> None:
    settings, marked = choice.settings, choice.marked
    if target == HOPPER and settings["warps"] not in (4, 8, 12):
        raise mistake_in("on sm_90a, warps is 4, 8 or 12", marked)
    if not 1 <= settings["warps"] <= 16:
        raise mistake_in("warps is from 1 to 16", marked)
    if settings["ping_pong"] not in (0, 1, 2):
        raise mistake_in("ping_pong is 0, 1 or 2", marked)
    if settings["stages"] < 0 or (target == HOPPER and settings["stages"] == 1):
        raise mistake_in(f"stages is at least {1 + (target == HOPPER)} on {target}", marked)


def target_on(architecture: str, targets: Collection[str]) -> str:
    """Which of one backend's targets a device runs, where it can."""
    is_hopper = architecture == "sm_90" and HOPPER in targets
    return next(target for target in targets if (target == HOPPER) == is_hopper)
