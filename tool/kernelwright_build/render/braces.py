"""Finds the C++ in a template that Jinja would take for its own, since both are full of braces."""

import re
from collections.abc import Iterator

from jinja2 import TemplateSyntaxError
from jinja2.ext import Extension

_OPENER = re.compile(r"\{(\{|[%#](?![\s+-])|#(?!.*#\}))")
_C_COMMENT = re.compile(r"""(?:[^"'/]|/(?!/)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')*//""")
_DIRECTIVE = re.compile(r"[^\s+-]|\s*(define|undef|include|pragma|if|ifdef|ifndef)\b")
_ONE_NUMBER = re.compile(r"-?\d[\d.e+-]*|true|false")


def advice(line: str) -> str:
    """What to add to an error of Jinja's about this line, in case its braces were meant for C++."""
    opener = _OPENER.search(line)
    if not opener:
        return ""
    return (
        f"; if `{opener[0]}` is C++ here, write `{' '.join(opener[0])}`, "
        "or put it between {% raw %} and {% endraw %}"
    )


class GuardBraces(Extension):
    """Refuses what Jinja would accept and garble. It refuses other C++ by itself."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        lines = source.split("\n")
        text = ""  # the C++ so far on this line
        tokens = self.environment.lex(source, name, filename)
        for line, kind, value in tokens:
            problem = None
            if kind == "variable_begin":
                problem = _initializer(tokens)
            elif kind == "comment" and "{#" in value and _DIRECTIVE.match(value):
                problem = "Jinja would take this for a comment, up to the end of a later one"
            elif kind == "data":
                text = (text + value).rpartition("\n")[2]
            elif kind in ("block_end", "comment_end") and value.endswith("\n"):
                # Jinja drops the newline after a tag, so a // comment would take in the next line.
                if _C_COMMENT.match(text) and lines[line - 1].endswith(value[:2]):
                    lines[line - 1] = f"{lines[line - 1][:-2]}+{value[:2]}"
                text = ""
            if problem:
                raise TemplateSyntaxError(problem, line, name, filename)
        return "\n".join(lines)


def _initializer(tokens: Iterator[tuple[int, str, str]]) -> str | None:
    """Reads the inside of `{{ }}`, and says if it is no Jinja that anyone would write."""
    text, depth = "", 0
    for _, kind, value in tokens:
        if kind == "variable_end":
            break
        if kind == "operator":
            depth += (value in "([{") - (value in ")]}")
            if value == "," and depth == 0:
                return "Jinja would write this as a Python tuple"
        text += value
    return "Jinja would write this without its braces" if _ONE_NUMBER.fullmatch(text) else None
