"""The checker's values do not reach a GPU's second paths, so their tests are simulated too."""

import os
import subprocess
import sys
from pathlib import Path

import kernelwright as kw
import pytest
from fakes.driver import BUILDS
from harness.installed import ROOT
from harness.prerequisites import FULL
from kernelwright_build.backends import BACKENDS
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.library import load_ops
from kernelwright_build.simulator import simulate_package

NAMES = [
    *("layer_norm", "norm_backward", "group_norm", "batch_norm", "mean", "avg_pool"),
    *("gemm", "attention"),
    *("matmul", "conv") * FULL,
]
MODULES = [
    "templates/ops/test_overflow.py",
    "templates/ops/test_channel_norms.py",
    "templates/ops/attention/test_attention.py",
]


@pytest.mark.unsanitized("it tests simulated kernels")
def test_the_tests_of_extreme_values_pass_on_simulated_cuda():
    ops = load_ops(ROOT / "templates" / "ops", [*NAMES, "copy"], [ELEMENTS["bf16"]])
    site = BUILDS / "second-paths"
    environment = simulate_package(Path(kw.__file__).parent, ops, BACKENDS["cuda"], site)
    chosen = " or ".join(f"{name}-bf16-cuda" for name in NAMES)
    left_out = (
        "random" if FULL else "(random or tiled and (False-tiled or unfilled or reach_the_rows))"
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-k",
        f"({chosen}) and not {left_out}",
        *MODULES,
    ]
    done = subprocess.run(
        command, cwd=ROOT / "tests", env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
