"""Say which compilers, drivers and devices are here, and what to install for the rest."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import __version__, resources
from ..backends import BACKENDS
from . import options as shared
from .compiling import tool_environment
from .diagnostics import explain
from .drivers import survey


def add_options(parser: argparse.ArgumentParser) -> None:
    shared.add_json(parser)


def run(options: argparse.Namespace) -> int:
    """Fails only where not even the CPU backend can be built."""
    compilers, problem = _find_compilers()
    report: dict[str, Any] = {
        "tool": __version__,
        "python": platform.python_version(),
        "problem": problem,
        "backends": {
            name: {"build": compilers.get(name), "run": asdict(survey(name))} for name in BACKENDS
        },
    }
    print(json.dumps(report, indent=1) if options.json else _text(report))
    return 1 if problem else 0


def _find_compilers() -> tuple[dict[str, dict[str, Any]], str | None]:
    environment = tool_environment()
    cmake = shutil.which("cmake", path=environment["PATH"])
    if not cmake:
        return {}, "CMake was not found: pip install cmake ninja"
    with tempfile.TemporaryDirectory() as folder:
        command = [cmake, "-S", str(Path(__file__).parent / "probe"), "-B", folder]
        command += [
            f"-Dkernelwright_DIR={resources.CMAKE}",
            f"-DPython_EXECUTABLE={sys.executable}",
        ]
        command += ["-GNinja"] if shutil.which("ninja", path=environment["PATH"]) else []
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            needs = "a build needs a C++17 compiler, Python's headers and CMake 3.26 or later"
            return {}, f"{needs}, and CMake said:\n{explain(done.stderr)}"
        return {name: _finding(Path(folder, f"{name}.txt")) for name in BACKENDS}, None


def _finding(path: Path) -> dict[str, Any]:
    compiler, architectures, why_not = path.read_text(encoding="utf-8").split("\n", 2)
    if why_not:
        return {"compiler": None, "architectures": [], "advice": why_not}
    return {"compiler": compiler, "architectures": architectures.split(";"), "advice": None}


def _text(report: dict[str, Any]) -> str:
    lines = [f"kernelwright {report['tool']} on Python {report['python']}"]
    for name, backend in report["backends"].items():
        build, machine = backend["build"], backend["run"]
        lines += ["", name]
        if build and build["compiler"]:
            lines.append(f"  compiler  {build['compiler']}, for {' '.join(build['architectures'])}")
        elif build:
            lines.append(f"  compiler  none: {build['advice']}")
        lines.append(f"  driver    {machine['driver'] or 'none'}")
        lines.append(f"  devices   {'; '.join(machine['devices']) or 'none: ' + machine['advice']}")
    return "\n".join([*lines, *(["", f"error: {report['problem']}"] if report["problem"] else [])])
