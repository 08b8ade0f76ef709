"""The options that several commands share."""

import argparse
import ast
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from ..backends import backend_named
from ..declare.dtypes import ELEMENTS, dtype_named
from ..errors import AuthorError
from ..syntax import parse_expression

Named = TypeVar("Named")


def words(text: str) -> list[str]:
    listed = text.replace(",", " ").replace(";", " ").split()
    if not listed:
        raise argparse.ArgumentTypeError("the list is empty")
    return list(dict.fromkeys(listed))


def list_of(
    named: Callable[[str], Named], every: Iterable[str] = ()
) -> Callable[[str], list[Named]]:
    """Reads a list of names, in which "all" stands for `every`, if that is given."""

    def read(text: str) -> list[Named]:
        listed = every if every and words(text) == ["all"] else words(text)
        try:
            return list(dict.fromkeys(map(named, listed)))
        except AuthorError as mistake:
            raise argparse.ArgumentTypeError(mistake.message) from None

    return read


dtypes = list_of(dtype_named)
backends = list_of(backend_named)


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} up")
        return int(text)

    return whole_number


def definition(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.isidentifier():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    if re.fullmatch(r"\d+(x\d+)+", value):
        return name, tuple(map(int, value.split("x")))
    try:
        return name, ast.literal_eval(parse_expression(value))
    except (ValueError, SyntaxError):
        return name, value


def add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-C",
        "--project",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="a folder in the project (default: this one)",
    )


def add_dtypes(parser: argparse.ArgumentParser, default: str = "all") -> None:
    parser.add_argument(
        "--dtypes",
        "--dtype",
        type=dtypes,
        metavar="LIST",
        help=f"from {', '.join(ELEMENTS)} (default: {default})",
    )


def add_compiling(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-D",
        dest="definitions",
        type=definition,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="set a CMake variable",
    )
    parser.add_argument(
        "--build-dir",
        type=Path,
        metavar="DIR",
        help="where builds are kept (default: build/ in the project)",
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="show all the build's output")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
