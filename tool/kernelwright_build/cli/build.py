"""Build every op into wheels that also run on other people's machines."""

import argparse
import importlib.util
import json
import platform
import shutil
import sys
from pathlib import Path

from ..backends import BACKENDS
from ..errors import AuthorError
from . import options as shared
from .compiling import compile_wheel, run_logged, selection
from .cross import cross_wheels, refuse_impossible
from .folders import Claim, claimed
from .platforms import PLATFORMS, platform_named
from .project import Project, find_project
from .python_headers import PYTHONS, python_named
from .tables import size_text
from .wheel_files import deliver, repack

_PYPI_LIMIT = 100_000_000


def add_options(parser: argparse.ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument(
        "--platforms",
        type=shared.list_of(platform_named, PLATFORMS),
        metavar="LIST",
        help=f"cross-compile for all, or some of {', '.join(PLATFORMS)}",
    )
    parser.add_argument(
        "--pythons",
        type=shared.list_of(python_named, PYTHONS),
        metavar="LIST",
        help=f"cross-compile for all, or some of {', '.join(PYTHONS)} (default: this one)",
    )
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
    is_cross = bool(options.platforms or options.pythons)
    out_dir = options.out_dir or project.root / "dist"
    wheels = (_build_across if is_cross else _build_here)(project, variables, out_dir, options)

    sizes = {wheel: wheel.stat().st_size for wheel in wheels}
    if options.json:
        reports = [{"wheel": str(wheel), "bytes": size} for wheel, size in sizes.items()]
        print(json.dumps({"wheels": reports} if is_cross else reports[0]))
    else:
        print(*(f"Wrote {wheel} ({size_text(size)})" for wheel, size in sizes.items()), sep="\n")
    if max(sizes.values()) > _PYPI_LIMIT:
        print("note: PyPI takes no file over 100 MB; try fewer architectures", file=sys.stderr)
    return 0


def _build_folder(project: Project, options: argparse.Namespace) -> Path:
    return Path(options.build_dir or project.root / "build", "dist")


def _build_here(
    project: Project, variables: dict[str, str], out_dir: Path, options: argparse.Namespace
) -> list[Path]:
    """With this machine's own compiler, for the Python that is running."""
    is_repaired = sys.platform == "linux" and not options.native
    if is_repaired and not importlib.util.find_spec("auditwheel"):
        raise AuthorError("a wheel for other machines needs `pip install auditwheel patchelf`")
    with claimed(_build_folder(project, options)) as claim:
        built = compile_wheel(project, claim, variables, verbose=options.verbose)
        if is_repaired:
            built = _repair(built, project, claim, options.verbose)
        shutil.rmtree(claim.folder / "repacked", ignore_errors=True)
        return deliver([repack(built, claim.folder / "repacked")], out_dir)


def _build_across(
    project: Project, variables: dict[str, str], out_dir: Path, options: argparse.Namespace
) -> list[Path]:
    if options.native or variables["KERNELWRIGHT_CPU_ARCHITECTURES"] == "native":
        raise AuthorError(
            "a native build is for this machine, and takes no --platforms or --pythons"
        )
    if sys.platform != "linux":
        raise AuthorError("--platforms and --pythons need Linux; on a Mac, use cibuildwheel")
    platforms = options.platforms or [platform_named(f"manylinux_2_28_{platform.machine()}")]
    minors = options.pythons or [python_named(f"3.{sys.version_info.minor}")]
    refuse_impossible(project, platforms, minors, options.backends or ())
    with claimed(_build_folder(project, options)) as claim:
        built = cross_wheels(project, claim, platforms, minors, variables, verbose=options.verbose)
        return deliver(built, out_dir)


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
