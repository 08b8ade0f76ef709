"""The package of blocks_project/, built once for this machine, and its copies on simulated GPUs."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import prerequisites
from kernelwright_build import resources, simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.library import load_ops

PROJECT = Path(__file__).resolve().with_name("blocks_project")
BUILD = PROJECT.parents[2] / "build" / "tests" / "sim"


def _absent_gpus():
    """The backends that need not be compiled, since nothing here could run them."""
    return [
        name
        for name, backend in BACKENDS.items()
        if backend.is_gpu and not any(map(os.path.exists, backend.device_nodes))
        if name != "metal" or sys.platform != "darwin"
    ]


class Blocks:
    """The package `blocks`."""

    def __init__(self):
        self.ops = {op.name: op for op in load_ops(PROJECT / "ops")}
        self.folder = BUILD / "site" / "blocks"
        shutil.rmtree(self.folder, ignore_errors=True)
        configure = [
            *("-S", PROJECT, "-B", BUILD / "cmake", "-GNinja"),
            *("-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG"),
            "-DKERNELWRIGHT_CPU_ARCHITECTURES=",  # the baseline alone
            *(f"-Dkernelwright_DIR={resources.CMAKE}", f"-DPython_EXECUTABLE={sys.executable}"),
            *(f"-DKERNELWRIGHT_{name.upper()}=OFF" for name in _absent_gpus()),
        ]
        install = ["--install", BUILD / "cmake", "--prefix", self.folder.parent]
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        for step in (configure, ["--build", BUILD / "cmake", "-j1"], install):
            command, environment = ["cmake", *map(str, step)], os.environ | {"PATH": path}
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(self.folder.parent)
            self.package = importlib.import_module("blocks")

    def simulate(self, backend, ops, **options):
        """The environment of a process in which `ops` run on a simulated backend."""
        if backend != "cuda" and not shutil.which("clang++-20"):
            prerequisites.missing("clang++-20 is not installed")
        site = BUILD / "simulated"
        return simulator.simulate_package(self.folder, ops, BACKENDS[backend], site, **options)

    def check(self, backend, op, *, settings=(), **options):
        """The generated checks' outcomes, in each of the op's dtypes and both orders."""
        environment = self.simulate(backend, [op], **options) | dict(settings)
        instances = [(op, dtype) for dtype in op.dtypes(BACKENDS[backend])]
        return simulator.check_simulated("blocks", instances, backend, environment)


@pytest.fixture(scope="session")
def blocks():
    return Blocks()
