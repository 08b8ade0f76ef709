"""Builds a fake driver, and runs the library on it in other processes."""

import importlib.util
import inspect
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

from harness import prerequisites
from kernelwright_build import resources, simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.build.units import skeleton_name
from kernelwright_build.declare.dtypes import DTYPES, ELEMENTS, FLOATS
from kernelwright_build.declare.parameters import Kind
from kernelwright_build.library import load_ops
from kernelwright_build.simulator import toolchain

FAKES = Path(__file__).resolve().parent
BUILDS = FAKES.parents[1] / "build" / "tests"
# Maps of one line, whose kernels differ from `add`'s or `exp`'s in little else.
ALIKE = ("sub", "div", "maximum", "minimum", "abs", "sqrt", "log", "sin", "cos", "clip", "swiglu")
# These are slow to compile, and ask nothing of a driver that `attention` and `linear` do not.
ALIKE += ("paged_attention", "ragged_attention", "grouped_linear", "scaled_linear", "int4_linear")


def library_ops(backend, always=()):
    """The library's ops, each with `selected` set to the dtypes to simulate.

    Those are all of them in a full run. Otherwise each op has one, and the ops of a skeleton take
    turns, from a start that differs between backends; an op named in `always` has f32 as well,
    and so has verlet, by which tests make faults. Each of ALIKE is on one backend alone.
    """
    ops = [op for op in load_ops(resources.TEMPLATES / "ops") if op.dtypes(BACKENDS[backend])]
    if prerequisites.FULL:
        return ops
    turns, sample = {}, []
    place = list(BACKENDS).index(backend)
    for op in (op for op in ops if op.name not in ALIKE or op.name in ALIKE[place::3]):
        dtypes = op.dtypes(BACKENDS[backend])
        others = [dtype for dtype in dtypes if dtype not in FLOATS]
        dtypes = [dtype for dtype in dtypes if dtype in FLOATS] or others
        skeleton = skeleton_name(op, BACKENDS[backend])
        turn = turns[skeleton] = turns.get(skeleton, place - 1) + 1
        chosen = {dtypes[turn % len(dtypes)]}
        if op.name in (*always, "verlet") or op.declaration.of_kind(Kind.dtype):
            chosen.add(FLOATS[2])
        if op.name == "copy":  # the run-time package uses it, on arrays of any op's dtype
            chosen = {*dtypes, ELEMENTS["u8"]}
        elif others and op.name != "add":
            chosen.add(others[-1 - turn % len(others)])
        sample.append(replace(op, selected=tuple(d for d in DTYPES if d in chosen)))
    return sample


def require_backend(backend):
    """The installed library must have the backend's real extension module."""
    if importlib.util.find_spec("kernelwright") is None:
        prerequisites.missing("kernelwright is not installed")
    import kernelwright

    if not kernelwright.backends()[backend].compiled:
        prerequisites.missing(f"kernelwright was built without a compiler for {backend}")


@dataclass(frozen=True)
class FakeDriver:
    backend: str
    ops: list
    environment: dict

    @classmethod
    def build(cls, backend, source, soname, ops, *, warp=None, flags=(), name="fake"):
        """`source` is a file of this folder. It gets the simulator, and `ops` compiled for it."""
        folder = BUILDS / f"{name}-{backend}-{warp or 'default'}"
        simulator.compile_ops(ops, BACKENDS[backend], folder / "kernels", warp=warp)
        unit = toolchain.compile_files([FAKES / source], ["-Wall", *flags])
        library = toolchain.link_library(soname, [unit, simulator.runtime_library()])
        (folder / soname).unlink(missing_ok=True)
        shutil.copy(library, folder / soname)
        environment = {
            "LD_LIBRARY_PATH": _prepended("LD_LIBRARY_PATH", folder),
            "PYTHONPATH": _prepended("PYTHONPATH", FAKES.parent),
            "KERNELWRIGHT_BACKEND": backend,
            "KERNELWRIGHT_SIM_KERNELS": str(folder / "kernels"),
            "KW_FAKE_LIBRARY": str(folder / soname),
        }
        return cls(backend, ops, environment)

    @classmethod
    def real(cls, backend):
        """The machine's own driver in a fake's place, for functions that leave `driver` alone."""
        path = _prepended("PYTHONPATH", FAKES.parent)
        return cls(backend, [], {"PYTHONPATH": path, "KERNELWRIGHT_BACKEND": backend})

    def assert_suite_passes(self, op_name, **settings):
        """The generated suite for one op, through the public API, in both thread orders.

        Unless the run is full, HIP has one order and Metal the other, and so has each of ALIKE.
        """
        (op,) = (op for op in self.ops if op.name == op_name)
        instances = [(op, dtype) for dtype in op.dtypes(BACKENDS[self.backend])]
        environment = self.environment | {name: str(value) for name, value in settings.items()}
        orders = ["forward", "reverse"]
        if not prerequisites.FULL and (self.backend != "cuda" or op_name in ALIKE):
            del orders[(len(op_name) + (self.backend == "hip")) % 2]
        outcomes = simulator.check_simulated(
            "kernelwright", instances, self.backend, environment, orders=orders
        )
        assert len(outcomes) == len(orders) * len(instances) > 0
        assert all(outcome.passed for outcome in outcomes), "\n".join(map(str, outcomes))

    def run(self, function, *arguments, **settings):
        """Calls `function(kw, driver, *arguments)` in a new process, and fails if that does.

        Only the function's own text goes there, with `np` and `pytest`; `driver` is a Control.
        `settings` are further environment variables, and None removes one.
        """
        done = self.attempt(function, *arguments, **settings)
        assert done.returncode == 0, done.stdout + done.stderr

    def attempt(self, function, *arguments, **settings):
        control = "Control()" if "KW_FAKE_LIBRARY" in self.environment else "None"
        source = textwrap.dedent(inspect.getsource(function))
        slow_import = ", pytest" if "pytest" in source else ""  # half of a short script's time
        script = (
            f"import numpy as np, kernelwright{slow_import}\n"
            "from fakes.control import Control\n"
            f"{source}\n"
            f"{function.__name__}(kernelwright, {control}, *{arguments!r})"
        )
        merged = {**os.environ, **self.environment, **settings}
        environment = {name: str(value) for name, value in merged.items() if value is not None}
        command = [sys.executable, "-c", script]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def _prepended(variable, folder):
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))
