"""Picks what an author must read out of a failed build's output."""

import re
from pathlib import Path

# gcc, clang and the tool itself write FILE:LINE:[COLUMN:], and nvcc writes FILE(LINE):.
_ERROR = re.compile(
    r"(?P<path>\S.*?)(?::(?P<line>\d+)(?::\d+)?|\((?P<nvcc_line>\d+)\)): "
    r"(?:fatal |catastrophic )?error(?: #[\w-]+)?: (?P<message>.*)"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_MOST_ERRORS = 10
_TAIL_LINES = 25


def explain(output: str) -> str:
    """Each error once, although a body is compiled for every dtype and architecture."""
    lines = _COLOUR.sub("", output).splitlines()
    places: dict[tuple[str, int], str] = {}
    for match in filter(None, map(_ERROR.fullmatch, lines)):
        place = match["path"], int(match["line"] or match["nvcc_line"])
        places.setdefault(place, match["message"])
    if not places:
        return "\n".join(_ending(lines))
    # One slip in a body can upset the skeleton after it, whose errors are no help.
    own = [place for place in places if Path(place[0]).is_absolute()] or list(places)
    return "\n".join(
        f"{path}:{line}: error: {places[path, line]}{_quoted(Path(path), line)}"
        for path, line in own[:_MOST_ERRORS]
    )


def _quoted(path: Path, line: int) -> str:
    try:
        source = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        return f"\n{line:5} | {source[line - 1]}"
    except (OSError, IndexError):
        return ""


def _ending(lines: list[str]) -> list[str]:
    """From the first sign of failure, without the commands that failed, which run to pages."""
    signs = (i for i, line in enumerate(lines) if re.search(r"^FAILED|^CMake Error|error:", line))
    start = next(signs, max(0, len(lines) - _TAIL_LINES))
    return [line for line in lines[start:] if 0 < len(line) < 400][:_TAIL_LINES]
