"""Rewrites the tile operations in a template's code as calls of templates/lib/tile/.

Where an op has one of these names itself, its uses are left alone.
"""

import re
from collections.abc import Collection

from ...render.literals import OPAQUE
from ...render.source_map import mistake_in, strip_marks
from ..kernel.calls import COLLECTIVES

_REDUCTIONS = {
    f"{line}_{name}": f"reduce_{line}s<kw::{name.capitalize()}Operator>"
    for line in ("row", "column")
    for name in ("sum", "max", "min")
}
COLUMN_REDUCTIONS = {name for name in _REDUCTIONS if name.startswith("column")}
# Each takes the block's threads as a first argument.
_OPERATIONS = {
    **{name: name for name in ("load", "load_multicast", "store", "cast", "dequantize")},
    **{"mma": "product<true>", "multiply": "product<false>"},
    **_REDUCTIONS,
}
_LOOPS = ("for_each", "for_each_nonfinite")
_LOADS = {"load", "load_multicast", "for_each"}
_ALLOWED = {
    "body": {*_OPERATIONS, *_LOOPS} - {"load_multicast"},
    "load": _LOADS,
    "load_kept": _LOADS,
}
_OF_THREADS = re.compile(rf"barrier|shuffle\w*|warp_\w+|block_range|{'|'.join(COLLECTIVES)}")
_GAP = r"(?:\s|\x02[^\x03]*\x03)*"  # a mark follows a name that Jinja wrote
_CODE = re.compile(
    rf"{OPAQUE}|(?:\.|->|::)\s*\w+|(?P<array>\w+){_GAP}\.\s*tile\s*\("
    rf"|(?P<each>{'|'.join(_LOOPS)})\s*\((?P<loop>[^()]*)\)"
    r"|(?P<name>\w+)(?P<open>\s*(?:<\s*\w+\s*>\s*)?\()?",
    re.DOTALL,
)


def windows_in(marked: str) -> dict[str, str]:
    """Each name that has `.tile(` after it, with the text up to there."""
    return {m["array"]: marked[: m.start()] for m in _CODE.finditer(marked) if m["array"]}


def targets_of(array: str, marked: str) -> set[str]:
    """What each window on the array is loaded into, as in "stage.a"; or "" if that is not plain."""
    into = r"\bload(?:_multicast)?\s*\(\s*(\w+\.\w+)(?:\[\w+\])?\s*,\s*"
    return set(re.findall(rf"(?:{into})?\b{array}\s*\.\s*tile\b", strip_marks(marked)))


def _for_each(block: str, arguments: str, before: str) -> str:
    *indices, subject = (part.strip() for part in strip_marks(arguments).split(","))
    if not 1 <= len(indices) <= 2 or not all(index.isidentifier() for index in indices):
        problem = "for_each is written as for_each(i, j, tile) or for_each(i, vector)"
        raise mistake_in(problem, before, last=True)
    if block != "body" and len(indices) == 2:
        raise mistake_in(f"in the block {block}, for_each takes a row's index", before, last=True)
    starts = ["first_index"] if len(indices) == 1 else ["first_column", "first_row"]
    return " ".join(
        f"KW_EACH_SLOT for (auto {i} = kw_library::{start}(kw_group, {subject}); "
        f"{i}.slot < {i}.SLOTS; ++{i}.slot)"
        for i, start in zip(reversed(indices), starts, strict=True)
    )


def _for_each_nonfinite(arguments: str, before: str) -> str:
    *names, tile = (part.strip() for part in strip_marks(arguments).split(","))
    if len(names) != 3 or not all(name.isidentifier() for name in names):
        problem = "this loop is written as for_each_nonfinite(i, j, entry, tile)"
        raise mistake_in(problem, before, last=True)
    i, j, entry = names
    own = f"{tile}, kw_turn"
    return (
        f"NO_UNROLL for (int kw_turn = kw_library::first_turn(kw_group, {tile}); kw_turn >= 0; "
        f"kw_turn = kw_library::next_turn({own})) "
        f"for (int {i} = kw_library::row_in_turn(kw_group, {own}), "
        f"{j} = kw_library::column_in_turn(kw_group, {own}), "
        f"kw_once = !kw::isfinite(kw_library::entry_in_turn({own})); kw_once;) "
        f"for (LOCAL auto& {entry} = kw_library::entry_in_turn({own}); kw_once; kw_once = 0)"
    )


def rewrite(block: str, marked: str, hidden: Collection[str]) -> str:
    def replace(match: re.Match[str]) -> str:
        if match["array"]:
            return f"kw_tile_of_{match['array']}({match['array']}, "
        name = match["each"] or (match["open"] and match["name"])
        if not name or name in hidden:
            return match[0]
        before = marked[: match.start()]
        if _OF_THREADS.fullmatch(name) and block != "functions":
            raise mistake_in(
                f"{name} is for kernel.j2, and a tile has no threads", before, last=True
            )
        if name not in _OPERATIONS and name not in _LOOPS:
            return match[0]
        if name not in _ALLOWED.get(block, ()):
            raise mistake_in(f"{name} cannot be used in the block {block}", before, last=True)
        if name == "for_each":
            return _for_each(block, match["loop"] or "", before)
        if name == "for_each_nonfinite":
            return _for_each_nonfinite(match["loop"] or "", before)
        return f"kw_library::{_OPERATIONS[name]}{match['open']}kw_group, "

    return _CODE.sub(replace, marked)
