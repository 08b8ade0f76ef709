"""The hard inputs, on each GPU backend's own text in the simulator."""

import os
import subprocess
import sys
from pathlib import Path

import kernelwright as kw
import pytest
from harness import prerequisites
from harness.installed import ROOT
from kernelwright_build import resources, simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.library import load_ops
from kernelwright_build.simulator.dialects.metal import find_clang

pytestmark = pytest.mark.unsanitized("it tests simulated kernels")


@pytest.mark.parametrize(
    ("backend", "warp", "order", "sanitize"),
    [
        ("cuda", 32, "reverse", True),
        ("metal", 1, "reverse", False),
        *[("hip", 64, "forward", False), ("metal", 32, "forward", False)] * prerequisites.FULL,
    ],
)
def test_the_hard_inputs_pass(backend, warp, order, sanitize):
    if backend == "metal" and not find_clang():
        prerequisites.missing("clang is not installed")
    names = ["nonbonded", "implicit_solvent", "bonded", "verlet", "langevin"]
    ops = load_ops(resources.TEMPLATES / "ops", names, [ELEMENTS["f32"]])
    site = ROOT / "build" / "tests" / f"molecules-{backend}-{warp}"
    environment = simulator.simulate_package(
        Path(kw.__file__).parent, ops, BACKENDS[backend], site, warp=warp, sanitize=sanitize
    )
    settings = {"KERNELWRIGHT_SIM_ORDER": order, "KERNELWRIGHT_SIM_MAX_BLOCKS": "3"}
    tests = [Path(__file__).with_name(f"test_{n}.py") for n in ("hard_inputs", "degenerate")]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    slow = " and not (rings or 1300-implicit)" if sanitize and not prerequisites.FULL else ""
    done = subprocess.run(
        [*command, "-k", f"f32-{backend}{slow}"],
        env=os.environ | environment | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
