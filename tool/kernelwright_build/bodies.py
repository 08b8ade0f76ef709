"""Rewrites of the C++ in a portable body: literals, and the reductions of a row."""

import re
from dataclasses import dataclass

from .dtypes import Element
from .errors import AuthorError
from .source_map import MARK

OPAQUE = rf"""{MARK.pattern}|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_FLOATING = r"(?P<digits>(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)[fF]?(?![\w.])"
_LITERALS = re.compile(rf"{OPAQUE}|{_FLOATING}|\w+", re.DOTALL)
_CALLS = re.compile(rf"{OPAQUE}|(?P<name>\w*)[ ]*(?P<open>\()|(?P<close>\))|[{{}};]|\w+", re.DOTALL)

# What a body calls, and the type in skeletons/rows/reductions.h that does it.
ROW_REDUCTIONS = {
    "row_sum": "RowSum",
    "row_mean": "RowMean",
    "row_mean_square": "RowMeanSquare",
    "row_max": "RowMax",
    "row_min": "RowMin",
    "row_first": "RowFirst",
}


def typed_literals(text: str, acc: Element) -> str:
    """Gives every floating literal the type `acc`."""
    suffix = "f" if acc.size == 4 else ""
    return _LITERALS.sub(lambda m: m["digits"] + suffix if m["digits"] else m[0], text)


@dataclass(frozen=True)
class RowBody:
    text: str
    passes: list[str]  # the reduction that each pass over the row makes
    keeps: list[int]  # for each row_keep, the pass that computes its value
    common: int  # the passes that every row makes; only a rare one makes the rest
    has_rare_rows: bool


def stage_row_body(text: str) -> RowBody:
    """Numbers a body's reductions, inner ones first: the skeleton makes one pass for each."""
    calls = _calls(text)
    reductions = [(call, end) for call, end in calls if call["name"] in ROW_REDUCTIONS]
    if not reductions:
        raise AuthorError(f"a body of rows.j2 calls one of {', '.join(ROW_REDUCTIONS)}")
    passes = [ROW_REDUCTIONS[call["name"]] for call, _ in reductions]
    edits = [(call, f"reduction<{i}>(kw_row, ") for i, (call, _) in enumerate(reductions)]

    common = len(passes)
    rare = [(call, end) for call, end in calls if call["name"] == "row_rare"]
    for call, end in rare:
        common = sum(other < end for _, other in reductions)
        if len(rare) > 1 or reductions[-1][1] > _end_of_braces(text, end):
            raise AuthorError(
                "a body has one `if (row_rare(...)) { ... }`, and no reduction after its braces"
            )
        edits.append((call, f"rare<{common}>(kw_row, "))

    stages: list[int] = []
    for call, end in calls:
        if call["name"] == "row_keep":
            # Only a pass that visits every column of every row can keep a value.
            later = range(sum(other < end for _, other in reductions), common)
            stages.append(next((i for i in later if passes[i] != "RowFirst"), len(passes) + 1))
            edits.append((call, f"keep<{stages[-1]}, {len(stages) - 1}>(kw_row, "))
    for call, replacement in sorted(edits, key=lambda edit: -edit[0].start()):
        text = text[: call.start()] + replacement + text[call.end() :]
    return RowBody(text, passes, stages, common, bool(rare))


def _calls(text: str) -> list[tuple[re.Match[str], int]]:
    """Each opening parenthesis, with the name before it, and where it closes; in closing order."""
    calls: list[tuple[re.Match[str], int]] = []
    unclosed: list[re.Match[str]] = []
    for match in _CALLS.finditer(text):
        if match["open"]:
            unclosed.append(match)
        elif match["close"] and unclosed:
            calls.append((unclosed.pop(), match.end()))
    return calls


def _end_of_braces(text: str, start: int) -> int:
    """Where the statement that begins at `start`, or its block, ends."""
    depth = 0
    for match in _CALLS.finditer(text, start):
        depth += (match[0] == "{") - (match[0] == "}")
        if depth == 0 and match[0] in ("}", ";"):
            return match.end()
    return len(text)
