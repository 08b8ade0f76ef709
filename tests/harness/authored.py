"""A second package, built as an author's is: for the CPU alone, at every instruction-set level.

Its ops are those of authored_ops/, and the few of the library's that between them use all of
the CPU dialect's conversions and skeletons. The build folder is kept, so a second run is quick.
"""

import importlib
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from kernelwright_build.build.generate import write_changed
from kernelwright_build.library import load_ops

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "build" / "tests" / "authored"
SITE = FOLDER / "site"
LIBRARY_OPS = ("cast", "gelu", "softmax", "sum")
_BUILT = (*LIBRARY_OPS, "activation_backward")  # for gelu's gradient
_COPIED = (*_BUILT, "softmax_backward")  # so softmax has a backward that this build cannot run
OPS = {op.name: op for op in load_ops(ROOT / "tests" / "harness" / "authored_ops")}
PROJECT = f"""
cmake_minimum_required(VERSION 3.26)
project(authored_ops LANGUAGES CXX)
find_package(kernelwright CONFIG REQUIRED PATHS "{ROOT.as_posix()}/cmake" NO_DEFAULT_PATH)
kernelwright_add_package(authored_ops)
"""

shares_the_build = pytest.mark.xdist_group("authored")


def _cmake(*arguments):
    done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@cache
def package():
    sources = [*(ROOT / "tests" / "harness" / "authored_ops").glob("*.*")]
    sources += [p for p in (ROOT / "templates" / "ops").rglob("*.*") if p.stem in _COPIED]
    files = {f"ops/{path.name}": path.read_text() for path in sources}
    write_changed(FOLDER / "source", files | {"CMakeLists.txt": PROJECT})
    _cmake(
        *("-S", FOLDER / "source", "-B", FOLDER / "cmake", "-GNinja", "-DCMAKE_BUILD_TYPE=Release"),
        *(f"-DPython_EXECUTABLE={sys.executable}", "-DKERNELWRIGHT_CPU_ARCHITECTURES=all"),
        f"-DKERNELWRIGHT_OPS={';'.join((*OPS, *_BUILT))}",
        *(f"-DKERNELWRIGHT_{backend}=OFF" for backend in ("CUDA", "HIP", "METAL")),
    )
    _cmake("--build", FOLDER / "cmake", "--parallel", "1")
    _cmake("--install", FOLDER / "cmake", "--prefix", SITE)
    sys.path.insert(0, str(SITE))
    return importlib.import_module("authored_ops")
