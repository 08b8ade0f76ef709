"""What Metal Shading Language 3.1 refuses and C++ for OpenCL would let pass."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...errors import AuthorError
from .syntax import ADDRESS_SPACES, Statement, Token, attributes

_NUMBER = re.compile(
    r"void|bool|unsigned|signed|size_t|ptrdiff_t|u?int\d+_t|atomic_\w+"
    r"|(packed_)?(u?(char|short|int|long)|half|float|bfloat|bool)[234]?"
)
_ABSENT = {
    *("double", "goto", "virtual", "register", "thread_local", "try", "throw", "typeid"),
    *("dynamic_cast", "new"),
}
_LATER_ATTRIBUTES = {"fallthrough", "maybe_unused", "nodiscard", "likely", "unlikely"}
_RESERVED = {"kernel", "vertex", "fragment"}
_QUALIFIERS = {"const", "volatile", "unsigned", "signed", "typename", "struct", "constexpr"}
_NO_VARIABLE = {"typedef", "using", "namespace", "struct", "class", "union", "enum", "operator"}


def lint(statements: Sequence[Statement]) -> Iterator[AuthorError]:
    types = _type_names(statements)
    for statement in statements:
        yield from _words(statement)
        yield from _bases(statement)
        yield from _storage(statement)
        yield from _pointers(statement.tokens, types)


def _words(statement: Statement) -> Iterator[AuthorError]:
    for before, token in pairwise([Token(";", "", 0), *statement.tokens]):
        if token.text in _ABSENT:
            yield token.error(f"Metal has no `{token.text}`")
        elif before.text == token.text == "long":
            yield token.error("Metal has no `long long`; `long` has 64 bits")
        elif token.text in _RESERVED and statement.opens != "function" and not statement.is_kernel:
            yield token.error(f"`{token.text}` is a reserved word in Metal")
        elif token.text == "[" and before.text in ("=", "(", ",", ";", "return"):
            yield token.error("Metal 3.1 has no lambdas")
        elif token.text == "delete" and before.text != "=":  # which only deletes a function
            yield token.error("Metal has no `delete`")
        elif token.text == "noexcept" and before.text not in (")", "const", *ADDRESS_SPACES):
            yield token.error("Metal has no `noexcept` operator")
        elif token.is_attribute and (later := _LATER_ATTRIBUTES & {*dict(attributes([token]))}):
            yield token.error(f"Metal 3.1 is C++14, which has no [[{min(later)}]]")


def _bases(statement: Statement) -> Iterator[AuthorError]:
    words = statement.outline
    keys = [index for index, word in enumerate(words) if word in ("struct", "class")]
    if statement.opens == "class" and keys and ":" in words[keys[0] :]:  # after any `public:`
        yield statement.tokens[-1].error("Metal has no derived classes; make the base a member")


def _storage(statement: Statement) -> Iterator[AuthorError]:
    words, first = statement.outline, statement.tokens[0]
    if statement.scope == "function":
        if "static" in words:
            yield first.error("in Metal a function's variables cannot be static")
        return
    declared = words[: words.index("=")] if "=" in words else words[:-1]
    is_variable = len(declared) > 1 and not {"(", *_NO_VARIABLE} & {*declared}
    is_global = statement.scope == "namespace" or (statement.scope == "class" and "static" in words)
    if is_variable and is_global and "constant" not in declared and not statement.is_kernel:
        yield first.error("in Metal a variable outside a function must be `constant`; try an enum")


def _pointers(tokens: Sequence[Token], types: set[str]) -> Iterator[AuthorError]:
    for index, token in enumerate(tokens):
        if token.text in ("*", "&", "&&"):
            specifiers = _specifiers([t.text for t in tokens[:index]], types)
            if specifiers and not ADDRESS_SPACES.keys() & specifiers:
                yield token.error(
                    f"in Metal a {'pointer' if token.text == '*' else 'reference'} needs an address"
                    " space: GLOBAL, SHARED, LOCAL or PARAMETER (device, threadgroup, thread or"
                    " constant in native code)"
                )


def _specifiers(words: list[str], types: set[str]) -> list[str]:
    """The qualifiers and name of the type that `words` end with, if they end with one."""
    found = []
    while words and (words[-1] in _QUALIFIERS or words[-1] in ADDRESS_SPACES):
        found.append(words.pop())
    _drop_template_arguments(words)
    if not words or not _is_type(words[-1], types):
        return []
    found.append(words.pop())
    if words[-1:] in (["."], ["->"]):
        return []
    while words[-2:-1] and words[-1] == "::":
        words.pop()
        _drop_template_arguments(words)
        if words and words[-1] not in ADDRESS_SPACES:
            words.pop()
    while words and (words[-1] in _QUALIFIERS or words[-1] in ADDRESS_SPACES):
        found.append(words.pop())
    return found


def _drop_template_arguments(words: list[str]) -> None:
    depth = 0
    while words and (depth or words[-1] == ">"):
        word = words.pop()
        depth += (word == ">") - (word == "<")


def _is_type(word: str, types: set[str]) -> bool:
    return word in types or _NUMBER.fullmatch(word) is not None


def _type_names(statements: Sequence[Statement]) -> set[str]:
    """The names that are declared as types, and nowhere as variables."""
    types = set()
    for statement in statements:
        words = [token.text for token in statement.tokens]
        for before, word in pairwise(words):
            if before in ("struct", "class", "union", "enum", "typename", "using"):
                types.add(word)
        if "typedef" in words and not ADDRESS_SPACES.keys() & words:
            types.add(words[-2])
    variables = {
        name.text
        for statement in statements
        if "typedef" not in statement.outline
        for kind, name in pairwise(statement.tokens)
        if _is_type(kind.text, types - _QUALIFIERS - {"class"})
    }
    return {name for name in types - variables if name.isidentifier()}
