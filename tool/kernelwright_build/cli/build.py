"""Build every op into a wheel that also runs on other people's machines."""

import argparse
import importlib.util
import json
import shutil
import sys
from pathlib import Path

from ..backends import BACKENDS
from ..errors import AuthorError
from . import options as shared
from .compiling import compile_wheel, run_logged, selection
from .folders import Claim, claimed
from .project import Project, find_project
from .tables import size_text


def add_options(parser: argparse.ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument(
        "--backends",
        type=shared.backends,
        metavar="LIST",
        help="the backends that must be built, and no other GPU (default: each with a compiler)",
    )
    for backend in (backend for backend in BACKENDS.values() if backend.architecture_variable):
        parser.add_argument(
            f"--{backend.name}-architectures",
            type=shared.words,
            metavar="LIST",
            help=f"default: {','.join(backend.portable_architectures)}",
        )
    parser.add_argument(
        "--native", action="store_true", help="build sooner, for this machine's hardware alone"
    )
    shared.add_dtypes(parser)
    parser.add_argument("--ops", type=shared.words, default=[], metavar="LIST", help="default: all")
    parser.add_argument("-o", "--out-dir", type=Path, metavar="DIR", help="default: dist/")
    shared.add_compiling(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> int:
    project = find_project(options.project)
    project.rendered_ops(options.ops)
    variables = selection(options.backends, options.dtypes, options.ops)
    variables |= _architectures(options) | dict(options.definitions)
    is_repaired = sys.platform == "linux" and not options.native
    if is_repaired and not importlib.util.find_spec("auditwheel"):
        raise AuthorError("a wheel for other machines needs `pip install auditwheel patchelf`")

    with claimed((options.build_dir or project.root / "build") / "dist") as claim:
        built = compile_wheel(project, claim, variables, verbose=options.verbose)
        if is_repaired:
            built = _repair(built, project, claim, options.verbose)
        wheel = _deliver(built, options.out_dir or project.root / "dist")
    size = wheel.stat().st_size
    if options.json:
        print(json.dumps({"wheel": str(wheel), "bytes": size}))
    else:
        print(f"Wrote {wheel} ({size_text(size)})")
    return 0


def _architectures(options: argparse.Namespace) -> dict[str, str]:
    variables = {}
    for backend in (backend for backend in BACKENDS.values() if backend.architecture_variable):
        default = () if options.native else backend.portable_architectures
        if chosen := getattr(options, f"{backend.name}_architectures") or default:
            variables[backend.architecture_variable] = ";".join(chosen)
    return variables


def _repair(wheel: Path, project: Project, claim: Claim, verbose: bool) -> Path:
    """The wheel with the manylinux tag of the oldest systems that it can run on."""
    repaired = claim.folder / "repaired"
    shutil.rmtree(repaired, ignore_errors=True)
    command = [sys.executable, "-m", "auditwheel", "repair", "-w", str(repaired), str(wheel)]
    run_logged(command, project, claim, "repair.log", verbose=verbose)
    return next(repaired.glob("*.whl"))


def _deliver(wheel: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{wheel.name}.partial"
    try:
        shutil.copyfile(wheel, partial)
        return partial.replace(folder / wheel.name).resolve()
    finally:
        partial.unlink(missing_ok=True)
