"""Print the source that an op is compiled from."""

import argparse

from ..backends import BACKENDS
from ..errors import AuthorError
from ..render.sources import render
from . import options as shared
from .project import find_project


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="OP")
    shared.add_project(parser)
    parser.add_argument(
        "--backend",
        choices=list(BACKENDS),
        help=f"default: the op's first among {', '.join(BACKENDS)}",
    )
    shared.add_dtypes(parser)
    parser.add_argument(
        "--lines", action="store_true", help="keep the #line directives that the compiler sees"
    )


def run(options: argparse.Namespace) -> int:
    project = find_project(options.project)
    (op,) = project.ops([options.op], options.dtypes)
    wanted = [BACKENDS[options.backend]] if options.backend else BACKENDS.values()
    backend = next((backend for backend in wanted if op.dtypes(backend)), None)
    if backend is None:
        (whole,) = project.ops([options.op])
        served = (
            f"{name} ({', '.join(dtype.name for dtype in whole.dtypes(backend))})"
            for name, backend in BACKENDS.items()
            if whole.dtypes(backend)
        )
        raise AuthorError(f"{op.name} has no such source; it has {', '.join(served)}")
    print(render(op, backend, for_compiler=options.lines).text, end="")
    return 0
