"""Rewrites of the C++ in a portable body: literals, and the reductions of a row."""

import re
from dataclasses import dataclass

from .dtypes import Element
from .errors import AuthorError
from .source_map import MARK

OPAQUE = rf"""{MARK.pattern}|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_FLOATING = r"(?P<digits>(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)[fF]?(?![\w.])"
_LITERALS = re.compile(rf"{OPAQUE}|{_FLOATING}|\w+", re.DOTALL)
_CALLS = re.compile(rf"{OPAQUE}|(?P<name>\w*)[ ]*(?P<open>\()|(?P<close>\))|,|\w+", re.DOTALL)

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
    optional: list[int]  # the passes that a row skips unless their condition holds


def stage_row_body(text: str) -> RowBody:
    """Numbers a body's reductions, inner ones first: the skeleton makes one pass for each."""
    passes: list[str] = []
    reductions: list[tuple[re.Match[str], str]] = []
    keeps: list[tuple[re.Match[str], int]] = []
    unclosed: list[re.Match[str]] = []
    with_comma: list[re.Match[str]] = []
    optional: list[int] = []
    for match in _CALLS.finditer(text):
        if match["open"]:
            unclosed.append(match)
        elif match[0] == ",":
            with_comma += unclosed[-1:]
        elif match["close"] and unclosed:
            call = unclosed.pop()
            if call["name"] in ROW_REDUCTIONS:
                optional += [len(passes)] * (call in with_comma)
                reductions.append((call, f"reduction<{len(passes)}>(kw_row, "))
                passes.append(ROW_REDUCTIONS[call["name"]])
            elif call["name"] == "row_keep":
                keeps.append((call, len(passes)))
    if not passes:
        raise AuthorError(f"a body of rows.j2 calls one of {', '.join(ROW_REDUCTIONS)}")

    edits, stages = reductions, []
    for slot, (call, stage) in enumerate(keeps):
        # Only a pass that visits every column of every row can keep a value.
        later = (i for i in range(stage, len(passes)) if i not in optional)
        whole = next((i for i in later if passes[i] != "RowFirst"), len(passes))
        stages.append(whole)
        edits.append((call, f"keep<{whole}, {slot}>(kw_row, "))
    for call, replacement in sorted(edits, key=lambda edit: -edit[0].start()):
        text = text[: call.start()] + replacement + text[call.end() :]
    return RowBody(text, passes, stages, optional)
