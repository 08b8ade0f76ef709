"""The options that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ..backends import Backend, backend_named
from ..dtypes import Element, float_named
from ..errors import AuthorError


def words(text: str) -> list[str]:
    listed = text.replace(",", " ").replace(";", " ").split()
    if not listed:
        raise argparse.ArgumentTypeError("the list is empty")
    return list(dict.fromkeys(listed))


def dtypes(text: str) -> list[Element]:
    try:
        return list(dict.fromkeys(float_named(word) for word in words(text)))
    except AuthorError as mistake:
        raise argparse.ArgumentTypeError(mistake.message) from None


def backends(text: str) -> list[Backend]:
    try:
        return [backend_named(word) for word in words(text)]
    except AuthorError as mistake:
        raise argparse.ArgumentTypeError(mistake.message) from None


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
        help=f"from f16, bf16, f32, f64 (default: {default})",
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
