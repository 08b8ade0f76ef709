"""Parses signatures such as "T[..., n], T|acc[n] -> T[..., n]"."""

import ast
import re
from dataclasses import dataclass

from ..errors import AuthorError
from ..syntax import parse_expression

BROADCAST = "..."
INDEX = "i32|i64"  # an input of either type
MASK = "T|bool"  # the same, for attention.j2's mask
_OPERAND = re.compile(r"(?:(\w+)\s*:\s*)?(\w+(?:\s*\|\s*\w+)?)\s*(\[.*\])", re.DOTALL)


@dataclass(frozen=True)
class Term:
    """One entry between the brackets: a size, or with `many` a run of sizes."""

    text: str  # "...", a name, a number or, in a result, an expression
    many: bool = False

    @property
    def is_name(self) -> bool:
        return self.text == BROADCAST or self.text.isidentifier()

    def __str__(self) -> str:
        return f"*{self.text}" if self.many and self.text != BROADCAST else self.text


@dataclass(frozen=True)
class Pattern:
    """One array of a signature."""

    element: str  # "T", "acc", "T|acc", INDEX, a fixed type, or the name of a DType parameter
    terms: tuple[Term, ...]
    name: str | None = None

    @property
    def shape(self) -> str:
        return f"[{', '.join(map(str, self.terms))}]"


def parse_signature(signature: str) -> tuple[list[Pattern], list[Pattern]]:
    """The patterns of the inputs and of the results."""
    if not isinstance(signature, str) or signature.count("->") != 1:
        raise AuthorError('a signature has one "->", as in "T[..., n], T[n] -> T[..., n]"')
    left, right = signature.split("->")
    inputs = [_parse_pattern(text) for text in _split(left)]
    results = [] if right.strip() == "None" else [_parse_pattern(text) for text in _split(right)]
    for pattern in inputs:
        _check_input(pattern)
    return inputs, results


def _split(text: str) -> list[str]:
    pieces, depth = [""], 0
    for character in text:
        depth += (character in "[(") - (character in "])")
        if character == "," and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += character
    return [piece.strip() for piece in pieces]


def _parse_pattern(text: str) -> Pattern:
    match = _OPERAND.fullmatch(text)
    try:
        sizes = parse_expression(match[3]) if match else None
    except SyntaxError:
        sizes = None
    if not match or not isinstance(sizes, ast.List):
        raise AuthorError(f'cannot read {text!r} in the signature; write an array as "T[m, n]"')
    terms = []
    for node in sizes.elts:
        spelling = ast.unparse(node.value if isinstance(node, ast.Starred) else node)
        terms.append(Term(spelling, isinstance(node, ast.Starred) or spelling == BROADCAST))
    return Pattern("".join(match[2].split()), tuple(terms), match[1])


def _check_input(pattern: Pattern) -> None:
    if pattern.name:
        raise AuthorError(f"{pattern.name!r}: only results are named in the signature")
    if sum(term.many for term in pattern.terms) > 1:
        raise AuthorError(f"{pattern.shape}: an input has at most one '...' or '*name'")
    for term in pattern.terms:
        if not term.is_name and (term.many or not term.text.isdigit()):
            raise AuthorError(
                f"{term}: an input's size is a name or a number; state the relation in requires="
            )
