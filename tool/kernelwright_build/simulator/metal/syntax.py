"""Preprocessed Metal as tokens and statements: as much parsing as the lint and lowering need."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from ... import resources
from ...errors import AuthorError
from ...render.source_map import c_string

SIMULATOR = c_string(f"{resources.CSRC}/")[1:-1]  # how the `file` of its own tokens starts

ADDRESS_SPACES = {
    "device": "__global",
    "constant": "__constant",
    "threadgroup": "__local",
    "thread": "__private",
}

Scope: TypeAlias = Literal["namespace", "class", "function", "initializer"]

_TOKEN = re.compile(
    r"""^\#[ ]*(?P<line>\d+)[ ]"(?P<file>(?:\\.|[^"\\\n])*)"[^\n]*\n
    | (?P<gap>[^\S\n]*)(?P<text>
        (?<![^\n])\#[^\n]*                           # a pragma
        | \[\s*\[.*?\]\s*\]                          # a list of attributes
        | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
        | \.?\d(?:[eEpP][-+]|[\w.'])* | \w+ | :: | -> | && | [-+*/%&|^!=]= | \S)
    | \n""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "<": ">"}


@dataclass(frozen=True)
class Token:
    text: str
    file: str  # as a C string spells it
    line: int
    gap: str = " "  # before it

    @property
    def is_attribute(self) -> bool:
        return len(self.text) > 1 and self.text[0] == "["

    def error(self, message: str) -> AuthorError:
        name = self.file.encode().decode("unicode_escape").encode("latin-1")
        return AuthorError(message, Path(name.decode(errors="replace")), self.line)


@dataclass(frozen=True)
class Statement:
    """The tokens up to a brace or a semicolon, which is the last of them."""

    tokens: list[Token]
    scope: Scope
    opens: Scope | None

    @property
    def outline(self) -> list[str]:
        return outline(self.tokens)

    @property
    def attributes(self) -> list[tuple[str, str]]:
        return attributes(t for t, depth in depths(self.tokens) if depth == 0)

    @property
    def is_kernel(self) -> bool:
        marked = "kernel" in self.outline or "kernel" in dict(self.attributes)
        return marked and self.scope == "namespace"


def tokenize(preprocessed: str) -> list[Token]:
    tokens = []
    file, line = "", 1
    for match in _TOKEN.finditer(preprocessed):
        if match["line"]:
            file, line = match["file"], int(match["line"])
            continue
        if match["text"]:
            tokens.append(Token(match["text"].replace("\n", " "), file, line, match["gap"]))
        line += match[0].count("\n")
    return tokens


def spell(tokens: Iterable[Token]) -> str:
    """Source text, in which each token is at the line that it came from."""
    pieces = []
    place = ("", 0)
    for token in tokens:
        if (token.file, token.line) != place or token.text.startswith("#"):
            place = (token.file, token.line)
            pieces.append(f'\n#line {token.line} "{token.file}"\n')
        pieces += [token.gap, token.text]
    return "".join(pieces) + "\n"


def statements(tokens: Iterable[Token]) -> Iterator[Statement]:
    scopes: list[Scope] = ["namespace"]
    pending: list[Token] = []
    parentheses = 0
    for token in tokens:
        pending.append(token)
        parentheses += (token.text == "(") - (token.text == ")")
        if parentheses > 0 or token.text not in ("{", "}", ";"):
            continue
        opens = _opened(outline(pending), scopes[-1]) if token.text == "{" else None
        yield Statement(pending, scopes[-1], opens)
        pending = []
        if opens:
            scopes.append(opens)
        elif token.text == "}" and len(scopes) > 1:
            scopes.pop()
    if pending:
        yield Statement(pending, scopes[-1], None)


def depths(tokens: Sequence[Token]) -> Iterator[tuple[Token, int]]:
    """How deep in brackets each token of a declaration is. A bracket is outside itself."""
    awaited: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if awaited and token.text == awaited[-1]:
            awaited.pop()
        yield token, len(awaited)
        # Within round or square brackets, or after `operator`, "<" may be a comparison.
        compares = set(awaited) - {">"} or (before and before.text == "operator")
        if token.text in _CLOSERS and not (token.text == "<" and compares):
            awaited.append(_CLOSERS[token.text])


def outline(tokens: Sequence[Token]) -> list[str]:
    """A declaration's words and brackets, without attributes or what is in the brackets."""
    words = [t.text for t, depth in depths(tokens) if depth == 0 and t.text[0] != "#"]
    text = re.sub(r"\b(alignas|__attribute__|decltype)\0\(\0\)\0", "", "\0".join(words))
    return [word for word in text.split("\0") if word[:1] != "[" or word == "["]


def split_at_commas(tokens: Sequence[Token]) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token, depth in depths(tokens):
        if token.text == "," and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def attributes(tokens: Iterable[Token]) -> list[tuple[str, str]]:
    """The name and the argument, if any, of each attribute."""
    found = []
    for token in tokens:
        if token.is_attribute:
            for part in split_at_commas(tokenize(token.text.strip("[] "))):
                found.append((part[0].text, "".join(t.gap + t.text for t in part[2:-1]).strip()))
    return found


def _opened(words: Sequence[str], scope: Scope) -> Scope:
    if "namespace" in words or words == ["extern", '"C"', "{"]:
        return "namespace"
    if "enum" in words or scope == "initializer":
        return "initializer"
    if {"struct", "class", "union"} & {*words} and "(" not in words:
        return "class"
    if scope == "function" or "operator" in words or ("(" in words and "=" not in words):
        return "function"
    return "initializer"
