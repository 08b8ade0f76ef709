"""Picks what an author must read out of a failed build's output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

Place: TypeAlias = tuple[Path, int]

# gcc, clang and the tool itself write FILE:LINE:[COLUMN:], and nvcc writes FILE(LINE):.
_PLACE = r"(?P<path>\S.*?)(?::(?P<line>\d+)(?::\d+)?|\((?P<nvcc_line>\d+)\))"
_DIAGNOSTIC = re.compile(
    rf"{_PLACE}: (?:fatal |catastrophic )?(?P<kind>error|warning|note)(?: #[\w-]+)?: (?P<text>.*)"
)
# How a header's code came to be compiled. gcc says so before an error, and nvcc after it.
_GCC_CALLER = re.compile(rf"(?:(?:In file included| +) from | +inlined from .* at )?{_PLACE}[:,].*")
_NVCC_CALLER = re.compile(r" .* at line (?P<nvcc_line>\d+) of (?P<path>.*?) ?")
_LINK = re.compile(r"^/.*?/CMakeFiles/\w+_ops_dir/")  # by which a plan includes its headers
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_MOST_ERRORS = 10
_TAIL_LINES = 25


@dataclass(frozen=True)
class _Error:
    place: Place
    message: str
    related: list[Place]  # the lines that led to it, innermost first, and those in its notes


def explain(output: str, ops_dir: Path = Path("/")) -> str:
    """Each error once, although a body is compiled for every dtype and architecture.

    One in a header is shown at the line under `ops_dir` that led to it.
    """
    lines = _COLOUR.sub("", output).splitlines()
    errors = list(_errors([_LINK.sub(lambda _: f"{ops_dir}/", line) for line in lines]))
    if not errors:
        return "\n".join(_ending(lines))

    def is_own(place: Place) -> bool:
        return place[0].is_relative_to(ops_dir)

    # One slip in a body can upset the skeleton after it, whose errors are no help.
    found = [(error.place, error.message) for error in errors if is_own(error.place)]
    found = found or [
        (own, f"{error.message} (in {error.place[0]}:{error.place[1]})")
        for error in errors
        if (own := next(filter(is_own, error.related), None))
    ]
    messages: dict[Place, str] = {}
    for place, message in found or ((error.place, error.message) for error in errors):
        messages.setdefault(place, message)
    return "\n".join(
        f"{path}:{line}: error: {message}{_quoted(path, line)}"
        for (path, line), message in list(messages.items())[:_MOST_ERRORS]
    )


def _errors(lines: list[str]) -> Iterator[_Error]:
    before: list[Place] = []
    related: list[Place] = []  # of the last error or warning
    for line in lines:
        diagnostic = _DIAGNOSTIC.fullmatch(line)
        if diagnostic and diagnostic["kind"] != "note":
            related, before = before, []
            if diagnostic["kind"] == "error":
                yield _Error(_place(diagnostic), diagnostic["text"], related)
        elif after := diagnostic or _NVCC_CALLER.fullmatch(line):
            related.append(_place(after))
        elif caller := _GCC_CALLER.fullmatch(line):
            before.append(_place(caller))


def _place(match: re.Match[str]) -> Place:
    return Path(match["path"]), int(match["nvcc_line"] or match["line"])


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
