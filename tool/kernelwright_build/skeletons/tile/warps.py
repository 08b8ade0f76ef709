"""Chooses how a block's warps share its Tiles, on the portable GPU targets."""

import re
from collections.abc import Mapping

from ...errors import AuthorError
from ..kernel.calls import code_of
from .variants import evaluate

# These need each warp to have whole rows.
_BY_ROWS = re.compile(r"\b(cast|dequantize|(row|column)_(sum|max|min)|kw_library)\b")
_TYPE = re.compile(
    r"\bTile\b(?:\s*<\s*\w+\s*,(?P<rows>[^,<>]+),(?P<columns>[^,<>]+)>)?"
    r"|\bColumnVector\b(?:\s*<(?P<length>[^,<>]+)[,>])?"
)


def warps_along_columns(marked: str, warps: int, known: Mapping[str, int]) -> int:
    """2 if this code allows it and its products then read less shared memory, or else 1."""
    code, saved = code_of(marked), 0
    if warps % 2 or _BY_ROWS.search(code):
        return 1
    for found in _TYPE.finditer(code):
        try:
            columns = evaluate(found["columns"] or found["length"] or "", known, marked)
            if found["rows"]:
                saved += columns // 2 - evaluate(found["rows"], known, marked) // warps
        except AuthorError:  # only the compiler knows this shape
            return 1
        if columns % 32:
            return 1
    return 2 if saved > 0 else 1
