"""Runs commands as an author would: in other processes, with no checkout on the path."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The tool of this checkout, which needs no installing.
TOOL = ["env", f"PYTHONPATH={ROOT / 'tool'}", sys.executable, "-m", "kernelwright_build"]


def run(*command, cwd=None, status=0, **variables):
    """The finished process. It must end with `status`, and never with a traceback."""
    ours = ("PYTHONPATH", "CMAKE_ARGS", "SKBUILD_", "KERNELWRIGHT_BACKEND")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env=environment | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    said = done.stdout + done.stderr
    assert done.returncode == status and "Traceback" not in said, said
    return done


def emptied(name):
    folder = ROOT / "build" / "tests" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def copy_checkout(target):
    """What a clone would hold, with any changes that are not committed yet."""
    litter = shutil.ignore_patterns("__pycache__", ".*_cache")
    for name in ("tool", "cmake", "csrc", "templates", "python"):
        shutil.copytree(ROOT / name, target / name, ignore=litter)
    return target
