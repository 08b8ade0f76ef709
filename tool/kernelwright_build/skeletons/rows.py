"""rows.j2: a body that uses reductions of its row, each of which takes one pass over it."""

import re
from dataclasses import dataclass

from ..declare.declaration import Declaration
from ..declare.parameters import Kind
from ..errors import AuthorError
from ..render.literals import OPAQUE
from ._interface import Skeleton
from ._loops import REDUCE_HEADERS, check_spans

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


def _check(op: Declaration) -> None:
    check_spans("rows", op.inputs[0], op.operands)
    terms, has_axis = op.inputs[0].pattern.terms, bool(op.of_kind(Kind.axis))
    if not has_axis and (not terms or terms[-1].many):
        raise AuthorError('rows.j2 needs an Axis parameter, or a last axis as in "T[..., n]"')
    shapes = [terms] if has_axis else [terms, terms[:-1]]
    if any(output.pattern.terms not in shapes for output in op.outputs):
        raise AuthorError("an output of rows.j2 has the first input's shape, or one value a row")


SKELETON = Skeleton(
    "rows",
    _check,
    headers=(*REDUCE_HEADERS, "rows/layout.h", "rows/reductions.h"),
    hooks=(stage_row_body,),
    reserved=(
        *ROW_REDUCTIONS,
        *("N", "row_column", "row_width", "row_keep", "reduction", "keep", "Findings"),
        *("PASS", "PASSES", "KEPT", "VARYING", "PER_ROW"),
    ),
    plan="plan_rows",
    takes_notes=True,
    in_place=True,
    is_loop=True,
    needs_elements=True,
)
