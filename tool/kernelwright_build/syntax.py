"""Parses Python in one thread at a time.

Some releases of CPython 3.11 and 3.12 keep one count of a syntax tree's depth for all threads, and
raise SystemError if a second thread parses while the first is building its tree.
"""

import ast
import threading

_PARSING = threading.RLock()


def parse_module(text: str) -> ast.Module:
    with _PARSING:
        return ast.parse(text)  # noqa: TID251


def parse_expression(text: str) -> ast.expr:
    with _PARSING:
        return ast.parse(text.strip(), mode="eval").body  # noqa: TID251
