"""Each tiled kernel is exact on small integers, however its factors lie, on simulated GPUs."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import kernelwright as kw
import pytest
from harness import prerequisites
from harness.installed import OPS, ROOT
from kernelwright_build import simulator
from kernelwright_build.backends import BACKENDS
from kernelwright_build.declare.dtypes import dtype_named

pytestmark = pytest.mark.xdist_group("tiled_products")

GPUS = [("cuda", "sm_80", "f16"), ("cuda", "sm_80", "f32"), ("cuda", "sm_75", "f16")]
if prerequisites.FULL:
    GPUS = [
        (name, architecture, dtype.name)
        for name, backend in BACKENDS.items()
        if backend.is_gpu
        for architecture in simulator.dialect_of(backend).architectures
        if architecture != "sm_90a"  # which has other kernels
        for dtype in OPS["matmul"].dtypes(backend)
    ]

# A GPU's processors; a stack's height, m, n and k; and the kernels that run, from sm_80 on in
# 16-bit dtypes and on any other GPU. No size is a whole number of tiles.
PROBLEMS = {
    "large": (1, (1, 120, 232, 136), "large_streams", "large_tiles"),
    "small": (1, (1, 56, 104, 136), "small_streams", None),
    "few rows": (1, (1, 8, 72, 392), "thin_streams", "thin_tiles"),
    "few columns": (1, (2, 72, 8, 136), "medium_streams", "thin_tiles"),
    "little": (2, (1, 56, 24, 392), "little_streams", None),
    "deep": (8, (1, 8, 24, 6152), "tiny_streams merge", "thin_tiles splits"),
}

# Each of a, b and the result is a window of an array of NaN, and is transposed or not.
PRODUCTS = """
import sys, ml_dtypes, numpy as np, kernelwright as kw

dtype, (stack, m, n, k) = np.dtype(sys.argv[1]), map(int, sys.argv[2:])
random = np.random.default_rng(0)

def window(values, turned, shift):
    values = values.transpose(0, 2, 1) if turned else values
    memory = np.full((stack, values.shape[1] + 1, values.shape[2] + 16), np.nan, dtype)
    index = np.s_[:, : values.shape[1], shift : shift + values.shape[2]]
    memory[index] = values
    return kw.asarray(memory)[index].transpose((0, 2, 1) if turned else (0, 1, 2))

aligned = [((0, 0, 0), 8), ((0, 1, 1), 8), ((1, 0, 0), 8), ((1, 1, 1), 8)]
for turns, shift in [*aligned, ((0, 0, 1), 2), ((1, 1, 0), 1)]:
    rows, columns, depth = (size - shift % 8 for size in (m, n, k))
    a, b = (random.integers(-2, 3, (stack, *s)) * 1.0 for s in ((rows, depth), (depth, columns)))
    out = window(np.nan * (a @ b), turns[2], shift)
    kw.matmul(window(a, turns[0], shift), window(b, turns[1], shift), out=out)
    assert np.array_equal(out.numpy(), (a @ b).astype(dtype)), (turns, shift)
"""


@cache
def simulated(backend, architecture, dtype):
    if backend == "metal" and not shutil.which("clang++-20"):
        prerequisites.missing("clang++-20 is not installed")
    return simulator.simulate_package(
        Path(kw.__file__).parent,
        [replace(OPS["matmul"], selected=(dtype_named(dtype),))],
        BACKENDS[backend],
        ROOT / "build" / "tests" / "tiled" / f"{architecture}_{dtype}",
        architecture=architecture,
    )


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize(("backend", "architecture", "dtype"), GPUS)
def test_a_product_is_exact_in_each_layout(backend, architecture, dtype, problem):
    processors, sizes, streamed, tiled = PROBLEMS[problem]
    order = simulator.ORDERS[list(PROBLEMS).index(problem) % 2]
    settings = {
        "KERNELWRIGHT_SIM_TRACE": "1",
        "KERNELWRIGHT_SIM_ORDER": order,
        "KERNELWRIGHT_SIM_PROCESSORS": str(processors),
    }
    done = subprocess.run(
        [sys.executable, "-c", PRODUCTS, dtype_named(dtype).numpy, *map(str, sizes)],
        env=os.environ | simulated(backend, architecture, dtype) | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    launched = " ".join(re.findall(r"matmul_(\w+)_\w+:", done.stderr))
    if architecture not in ("sm_80", "sm_90"):
        assert launched.startswith(tiled or ("large_tiles", "thin_tiles"))
    elif dtype in ("f16", "bf16"):
        assert launched.startswith(streamed)
    else:
        assert "_streams" in launched
        assert "_tiles" not in launched
