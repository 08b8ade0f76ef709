"""Builds a project's wheel without isolation, in a directory that is kept for the next time."""

import fcntl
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
from ..dtypes import Element
from ..errors import AuthorError
from .diagnostics import explain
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


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """A kept directory, which one command uses at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another command that is using {folder}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder.resolve()


def compile_wheel(
    project: Project, folder: Path, variables: Mapping[str, str], *, verbose: bool
) -> Path:
    """The wheel, which lies in `folder` until the next build there."""
    if not (project.root / "pyproject.toml").is_file():
        raise AuthorError("there is no pyproject.toml here", project.root)
    variables = {"kernelwright_DIR": str(resources.CMAKE), **variables}
    _forget_other_settings(folder, variables)
    settings = {f"cmake.define.{name}": value for name, value in variables.items()}
    # scikit-build-core takes this for a format string.
    settings["build-dir"] = str(folder / "cmake").replace("{", "{{").replace("}", "}}")
    wheels = folder / "wheel"
    shutil.rmtree(wheels, ignore_errors=True)
    command = [sys.executable, "-c", _BUILD_WHEEL, str(wheels), json.dumps(settings)]
    run_logged(command, project.root, folder / "build.log", verbose=verbose)
    return next(wheels.glob("*.whl"))


def run_logged(command: Sequence[str], folder: Path, log: Path, *, verbose: bool) -> None:
    """Runs a step of a build. It shows progress, and on failure only the errors."""
    environment = tool_environment()
    environment.setdefault("MACOSX_DEPLOYMENT_TARGET", "14.0")
    with (
        log.open("w", encoding="utf-8") as kept,
        subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        for line in process.stdout or ():
            kept.write(line)
            _show_progress(line.rstrip(), verbose)
    if process.returncode:
        if not verbose:
            print(explain(log.read_text(encoding="utf-8")), file=sys.stderr)
        raise AuthorError(f"the build failed; all of its output is in {log}")


def _show_progress(line: str, verbose: bool) -> None:
    if verbose or _BACKEND_ROW.match(line):
        print(line, file=sys.stderr, flush=True)
    elif _STEP.match(line) and not line.startswith("[0/"):
        # Of an object's long path, its target and its source are what mean something.
        brief = re.sub(r"CXX object CMakeFiles/(\w+)\.dir/(?:.*/)?(.*)\.o$", r"\2 for \1", line)
        print(brief, file=sys.stderr, flush=True)


def _forget_other_settings(folder: Path, variables: Mapping[str, str]) -> None:
    """CMake's cache would keep an option that was given last time and is not given now."""
    record, cache = folder / "variables.json", folder / "cmake" / "CMakeCache.txt"
    launchers = [name for name in os.environ if name.endswith("_COMPILER_LAUNCHER")]
    now = json.dumps([sorted(variables), {name: os.environ[name] for name in sorted(launchers)}])
    if not record.is_file() or record.read_text() != now:
        cache.unlink(missing_ok=True)
        record.write_text(now)
