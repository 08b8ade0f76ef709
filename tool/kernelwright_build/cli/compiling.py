"""Builds a project's wheel without isolation, in a directory that is kept for the next time."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from .. import resources
from ..backends import BACKENDS, Backend
from ..declare.dtypes import Element
from ..errors import AuthorError
from .diagnostics import explain
from .folders import Claim, plain_path
from .project import Project

_BUILD_WHEEL = (
    "import json, sys; from scikit_build_core.build import build_wheel; "
    "build_wheel(sys.argv[1], json.loads(sys.argv[2]))"
)
_STEP = re.compile(r"\[ *(\d+/\d+|\d+%)\] ")
_BACKEND_ROW = re.compile(rf" +({'|'.join(BACKENDS)}) +(on|off) ")


def selection(
    backends: Collection[Backend] | None, dtypes: Collection[Element] | None, ops: Collection[str]
) -> dict[str, str]:
    """The CMake variables that limit a build. What is not given is left to the project."""
    variables = {}
    if backends is not None:
        for gpu in (backend for backend in BACKENDS.values() if backend.is_gpu):
            variables[f"KERNELWRIGHT_{gpu.name.upper()}"] = "ON" if gpu in backends else "OFF"
    if dtypes:
        variables["KERNELWRIGHT_DTYPES"] = ";".join(dtype.name for dtype in dtypes)
    if ops:
        variables["KERNELWRIGHT_OPS"] = ";".join(sorted(ops))
    return variables


def tool_environment() -> dict[str, str]:
    """Finds the programs that came with the tool, even if its environment is not activated."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    return {**os.environ, "PATH": path}


def cmake_files() -> Path:
    """The tool's cmake/, by a path that CMake can take."""
    tool = Path(os.path.commonpath([resources.ROOT, Path(__file__).resolve().parents[2]]))
    return plain_path(tool) / resources.CMAKE.relative_to(tool)


def compile_wheel(
    project: Project, claim: Claim, variables: Mapping[str, str], *, verbose: bool
) -> Path:
    """The wheel, which lies in the claimed folder until the next build there."""
    _build(project, claim, variables, {}, verbose)
    return next((claim.folder / "wheel").glob("*.whl"))


def compile_images(
    project: Project, claim: Claim, variables: Mapping[str, str], *, verbose: bool
) -> Path:
    """Compiles the GPUs' images and nothing else, and gives CMake's folder."""
    only_images = {"build.targets": "kernelwright_images", "install.components": "none"}
    _build(project, claim, variables, only_images, verbose)
    return claim.folder / "cmake"


def _build(
    project: Project,
    claim: Claim,
    variables: Mapping[str, str],
    settings: dict[str, str],
    verbose: bool,
) -> None:
    if not (project.root / "pyproject.toml").is_file():
        raise AuthorError("there is no pyproject.toml here", project.root)
    folder = claim.folder
    variables = {"kernelwright_DIR": str(cmake_files()), **variables}
    settings = settings | {f"cmake.define.{name}": value for name, value in variables.items()}
    # scikit-build-core takes this for a format string.
    settings["build-dir"] = str(folder / "cmake").replace("{", "{{").replace("}", "}}")
    if (source := plain_path(project.root)) != project.root:
        settings["cmake.source-dir"] = str(source)
    wheels = folder / "wheel"
    shutil.rmtree(wheels, ignore_errors=True)
    command = [sys.executable, "-c", _BUILD_WHEEL, str(wheels), json.dumps(settings)]
    with _fit_cache(folder, variables):
        run_logged(command, project, claim, "build.log", verbose=verbose)


def run_logged(
    command: Sequence[str], project: Project, claim: Claim, log_name: str, *, verbose: bool
) -> None:
    """Runs a step of a build. It shows progress, and on failure only the errors."""
    log = claim.folder / log_name
    environment = tool_environment()
    environment.setdefault("MACOSX_DEPLOYMENT_TARGET", "14.0")
    with (
        log.open("w", encoding="utf-8") as kept,
        subprocess.Popen(
            command,
            cwd=project.root,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            pass_fds=[claim.lock],  # it may outlive this process
        ) as process,
    ):
        for line in process.stdout or ():
            kept.write(line)
            _show_progress(line.rstrip(), verbose)
    if process.returncode:
        if not verbose:
            print(explain(log.read_text(encoding="utf-8"), project.ops_dir), file=sys.stderr)
        problem = f"the build failed; all of its output is in {log}"
        if found := re.search(r'[;"\[\\]', sys.prefix):
            problem += f". CMake cannot run from {sys.prefix}, for its {found[0]!r}"
            problem += ": make the environment elsewhere. The project may stay"
        raise AuthorError(problem)


def _show_progress(line: str, verbose: bool) -> None:
    if verbose or _BACKEND_ROW.match(line):
        print(line, file=sys.stderr, flush=True)
    elif _STEP.match(line) and not line.startswith("[0/"):
        # Of an object's long path, its target and its source are what mean something.
        brief = re.sub(
            r"CXX object CMakeFiles/(\w+)\.dir/(?:.*/)?(.*)\.o(bj)?$", r"\2 for \1", line
        )
        print(brief, file=sys.stderr, flush=True)


@contextmanager
def _fit_cache(folder: Path, variables: Mapping[str, str]) -> Iterator[None]:
    """Has CMake start afresh unless the last build ran to its end, with the same options.

    Its cache would keep an option that is not given now, and what it half wrote when it was killed.
    """
    record, build = folder / "variables.json", folder / "cmake"
    launchers = [name for name in os.environ if name.endswith("_COMPILER_LAUNCHER")]
    now = json.dumps([sorted(variables), {name: os.environ[name] for name in sorted(launchers)}])
    if not record.is_file() or record.read_text() != now:
        for name in ("CMakeCache.txt", ".skbuild-info.json"):
            (build / name).unlink(missing_ok=True)
    record.unlink(missing_ok=True)
    try:
        yield
    except AuthorError:
        record.write_text(now)
        raise
    record.write_text(now)
