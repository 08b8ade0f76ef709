"""Keeps each rendered line's origin, so that a compiler names the template's file and line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream

from ..errors import AuthorError

# While a template renders, each of its lines starts with one of these marks.
MARK = re.compile("\x02([^\x02\x03]*):(\\d+)\x03")


def c_string(text: str) -> str:
    """A C string literal that holds exactly `text`, in UTF-8."""
    plain = {*range(0x20, 0x7F)} - {*b'"\\?'}
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode()) + '"'


def mark_lines(text: str, origin: str, first_line: int = 1) -> str:
    lines = text.split("\n")
    return "\n".join(
        f"\x02{origin}:{number}\x03{line}" if line else line
        for number, line in enumerate(lines, first_line)
    )


class MarkOrigins(Extension):
    """Marks the text of every template as it is compiled."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == "data":
                marked = mark_lines(token.value, stream.filename or "", token.lineno)
                yield Token(token.lineno, "data", marked)
            else:
                yield token


def strip_marks(text: str) -> str:
    return MARK.sub("", text)


def mistake_in(message: str, marked: str, *, last: bool = False) -> AuthorError:
    """An error at the first line of some rendered text, or at its last."""
    marks = MARK.findall(marked)
    if not marks:
        return AuthorError(message)
    path, line = marks[-1 if last else 0]
    return AuthorError(message, Path(path), int(line))


@contextmanager
def mistakes_at(marked: str) -> Iterator[str]:
    """Gives a block's plain text, and tells any mistake at its line."""
    try:
        yield strip_marks(marked).strip()
    except AuthorError as mistake:
        raise mistake_in(mistake.message, marked) from None


def line_directives(text: str, shorten: str) -> str:
    """Turns marks into `#line`. Paths lose the prefix `shorten`, which differs between builds."""
    lines: list[str] = []
    expected = ("", 0)
    for marked in text.split("\n"):
        line, origin = strip_marks(marked), _origin(marked)
        continued = bool(lines) and lines[-1].endswith("\\")
        if origin and origin != expected and not continued:
            lines.append(f"#line {origin[1]} {c_string(origin[0].removeprefix(shorten))}")
            expected = origin
        lines.append(line)
        expected = (expected[0], expected[1] + 1)
    return "\n".join(lines)


def _origin(line: str) -> tuple[str, int] | None:
    """The last mark before the line's first text, which may come after an indent from elsewhere."""
    pieces = MARK.split(line)
    for path, number, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if text.strip():
            return path, int(number)
    return None
