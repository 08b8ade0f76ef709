"""The f16 suite on simulated GPUs."""

import shutil
from pathlib import Path

import kernelwright as kw
import pytest
from fakes.driver import BUILDS, FakeDriver, require_backend
from harness import prerequisites
from harness.installed import ROOT, run_python
from kernelwright_build.backends import BACKENDS
from kernelwright_build.declare.dtypes import ELEMENTS
from kernelwright_build.library import load_ops
from kernelwright_build.render.sources import render
from kernelwright_build.simulator import simulate_package

pytestmark = [
    pytest.mark.xdist_group("convolution"),
    pytest.mark.unsanitized("it tests simulated kernels"),
]

(CONV,) = load_ops(ROOT / "templates" / "ops", ["conv"], [ELEMENTS["f16"]])
DIRECT = ("depthwise", "strips", "halo", "pack_filters")
OTHER_GPUS = [("hip", "gfx942"), ("hip", "gfx1100"), ("hip", "gfx1030"), ("metal", "macosx")]


@pytest.mark.parametrize("order", ["reverse", "forward"][: 2 if prerequisites.FULL else 1])
def test_the_suite_passes_on_cuda_and_reaches_every_direct_kernel(order):
    def script(kw, driver, tool, direct_kernels):
        import sys

        sys.path.insert(0, tool)
        from templates.ops.convolution import problems

        problems.run_f16_suite("cuda", ["depthwise", "groups", "stems", "heads"])
        assert driver.calls()["cuModuleGetFunction"] == direct_kernels
        problems.run_f16_suite("cuda", ["dense"], random=5)

    require_backend("cuda")
    cuda = FakeDriver.build("cuda", "libcuda.cpp", "libcuda.so.1", [CONV], name="convolution")
    symbols = [kernel.symbol for kernel in render(CONV, BACKENDS["cuda"]).kernels]
    direct = sum(any(word in symbol for word in DIRECT) for symbol in symbols)
    cuda.run(script, str(ROOT / "tool"), direct, KERNELWRIGHT_SIM_ORDER=order)


@pytest.mark.skipif(not prerequisites.FULL, reason="conv's samples run on these in any case")
@pytest.mark.parametrize(
    ("backend", "architecture"), [("cuda", "sm_80"), ("cuda", "sm_75"), *OTHER_GPUS]
)
def test_the_suite_stays_in_bounds_on_every_matrix_unit(backend, architecture):
    if backend != "cuda" and not shutil.which("clang++-20"):
        prerequisites.missing("clang++-20 is not installed")
    built, site = Path(kw.__file__).parent, BUILDS / "convolution"
    environment = simulate_package(
        built, [CONV], BACKENDS[backend], site, sanitize=True, architecture=architecture
    )
    script = f"""
        import sys
        sys.path += {[str(ROOT / "tool"), str(ROOT / "tests")]}
        from templates.ops.convolution import problems
        problems.run_f16_suite({backend!r}, problems.SMALL, random=100, guards=False)
    """
    run_python(script, KERNELWRIGHT_SIM_MAX_BLOCKS="3", **environment)
